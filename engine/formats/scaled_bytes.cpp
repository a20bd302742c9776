// FP8 or int8 in the shape of the original, with scales beside it: compressed-tensors' float-, int- and
// mxfp8-quantized, auto-round's FP8 and MXFP8, the block FP8 of DeepSeek and Qwen, ModelOpt's 8-bit formats, and
// FBGEMM's.
//   weight             F8 or I8
//   weight_scale       per tensor, row, group or block; U8 for MXFP8. It multiplies, also as weight_scale_inv or scale
//   weight_zero_point  optional, of the same shape
//   weight_g_idx       I32 [K], optional

#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/input_factors.h"
#include "engine/formats/parts/microscaling.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/formats/parts/scale_grid.h"

#include <array>

namespace ql {
namespace {

constexpr auto kMethods = std::to_array<std::string_view>(
    {"compressed-tensors", "auto-round", "fp8", "mxfp8", "modelopt", "fbgemm_fp8", "w8a8_fp8", "w8a8_int8"});

bool holdsBytes(const StoredTensor* codes) {
    return codes != nullptr && codes->shape.size() >= 2 && describe(codes->dtype).bytes == 1 &&
           (describe(codes->dtype).isFloat || codes->dtype == DType::I8);
}

class Describer {
public:
    explicit Describer(const ModelConfig& config) : m_method(config.method()), m_sizes(config) {}

    [[nodiscard]] bool knowsMethod() const { return m_method.empty() || std::ranges::contains(kMethods, m_method); }
    [[nodiscard]] bool needsScales() const { return !m_method.empty(); }

    void describeLayer(Layer& tensors, Weight& weight) const {
        const StoredTensor* scales = tensors.find("weight_scale_inv");
        scales = scales != nullptr ? scales : tensors.find("scale");
        ScaledCodes layer =
            describeCodes(tensors.need("weight"), scales != nullptr ? *scales : tensors.need("weight_scale"), weight);
        if (const StoredTensor* zeros = tensors.find("weight_zero_point")) {
            const Extent cells = layer.scales->extent();
            if (elementCount(zeros->shape) != cells.area())
                throw zeros->error(concat("expected ", cells.area(), " zero points, found ", shapeText(zeros->shape)));
            layer.zeros = plainMatrix(*zeros, cells);
        }
        layer.groupIndex = groupIndexOf(tensors.find("weight_g_idx"), layer.codes.extent.cols);
        weight.scheme.hasGroupIndex = layer.groupIndex != nullptr;
        weight.decodeWith(layer);
        applyInputFactors(tensors, weight);
    }

    ScaledCodes describeCodes(const StoredTensor& codes, const StoredTensor& scales, Weight& weight) const {
        const bool hasExponents = scales.dtype == DType::U8 || scales.dtype == DType::F8E8M0;
        if (hasExponents && codes.dtype == DType::I8)
            weight.refuse("I8 with scales that are exponents");
        const bool isMicroscaled =
            hasExponents && scales.shape == withColumns(codes.shape, ceilDiv(codes.shape.back(), kMxfp8.block));
        if (!isMicroscaled)
            return describeScaledBytes(codes, scales, m_sizes, weight);
        if (m_method.empty())
            weight.refuse("MXFP8 without a config, which alone tells whether its scales are tiled,");
        ScaledCodes layer = kMxfp8.describe(codes, codes.shape, weight);
        layer.scales = kMxfp8.rowMajorScales(scales, weight);
        weight.keepsLayout = true;
        return layer;
    }

private:
    std::string m_method;
    GroupSizes m_sizes;
};

/// Banks of experts are parameters, not layers, so their scales are named by a suffix.
void claimBank(Claims& claims, const StoredTensor& codes, const Describer& describer) {
    const auto find = [&](std::string_view suffix) {
        const StoredTensor* tensor = claims.checkpoint().find(concat(codes.name, suffix));
        return tensor != nullptr && claims.isFree(*tensor) ? tensor : nullptr;
    };
    for (const std::string_view suffix : {"_scale_inv", "_scale", "_weight_scale"}) {
        if (const StoredTensor* scales = find(suffix); scales != nullptr && find("_zero_point") == nullptr) {
            claims.add(codes.name, {&codes, scales, find("_input_scale"), find("_activation_scale")},
                       [&](Weight& weight) {
                           weight.scheme.quantized = true;
                           weight.decodeWith(describer.describeCodes(codes, *scales, weight));
                       });
            return;
        }
    }
}

} // namespace

void claimScaledBytes(Claims& claims) {
    const Describer describer(claims.config());
    for (const StoredTensor& codes : claims.checkpoint().tensors) {
        if (!describer.knowsMethod() || !claims.isFree(codes) || !holdsBytes(&codes))
            continue;
        const std::string_view layer = withoutSuffix(codes.name, ".weight");
        const auto has = [&](std::string_view suffix) { return claims.findFree(layer, suffix) != nullptr; };
        if (layer.size() == codes.name.size())
            claimBank(claims, codes, describer);
        else if (describer.needsScales() || has("weight_scale") || has("weight_scale_inv") || has("scale"))
            claims.addLayer(layer, "weight", std::bind_front(&Describer::describeLayer, &describer));
    }
}

} // namespace ql
