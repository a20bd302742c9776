// MLX. For N outputs, K inputs, G groups and b bits; a bank of experts has one more dimension in front:
//   weight  U32 [N, K*b/32]   each row is a bit stream
//   scales      [N, G]        U8 in the modes mxfp4, nvfp4 and mxfp8
//   biases      [N, G]        in the mode affine: value = scale * code + bias
//   global_scale               nvfp4 only, optional: the largest magnitude of each expert

#include "engine/core/pattern.h"
#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/microscaling.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/held.h"
#include "engine/matrix/mapped.h"
#include "engine/matrix/scaled.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

/// Shapes give only the product of width and group size, so these come from the config.
void describeAffine(Layer& tensors, Weight& weight, int64_t bits, int64_t groupSize) {
    const StoredTensor& codes = ofType(tensors.need("weight"), {DType::U32});
    const StoredTensor& scales = ofFloats(tensors.need("scales"));
    const Extent cells = stackedExtent(ofShape(scales, withColumns(codes.shape, stackedExtent(scales).cols)));
    const int64_t rowBits = 32 * stackedExtent(codes).cols;
    if (bits < 1 || bits > 8 || groupSize < 1 || groupSize > rowBits || rowBits / groupSize != cells.cols * bits ||
        rowBits % groupSize != 0)
        throw codes.error(concat("the config says ", bits, " bits in groups of ", groupSize, ", but codes of ",
                                 shapeText(codes.shape), " have scales of ", shapeText(scales.shape)));
    const StoredTensor& biases = ofShape(ofFloats(tensors.need("biases")), scales.shape);
    weight.shape = withColumns(codes.shape, rowBits / bits);
    weight.scheme = Scheme::ofUnsigned("mlx", static_cast<int>(bits), groupSize);
    weight.decodeWith(ScaledCodes{.codes = {&codes, {cells.rows, rowBits / bits}, {weight.scheme.bits}},
                                  .block = {1, groupSize},
                                  .scales = plainMatrix(scales, cells),
                                  .offsets = plainMatrix(biases, cells)});
}

void describeNvfp4(Layer& tensors, Weight& weight) {
    constexpr float kLargestProduct = 6 * 448;
    const StoredTensor& codes = tensors.need("weight");
    ScaledCodes layer = kNvfp4.describe(codes, kNvfp4.shapeOf(codes), weight);
    layer.scales = kNvfp4.rowMajorScales(tensors.need("scales"), weight);
    if (const StoredTensor* largest = tensors.find("global_scale")) {
        ofFloats(*largest, codes.shape.size() == 3 ? codes.shape.front() : 1);
        layer.scales = rowsTimes(layer.scales, rowsOver(plainRow(*largest), held({kLargestProduct})));
    }
    weight.decodeWith(layer);
}

void describeLayer(Layer& tensors, Weight& weight, const ModelConfig& config) {
    if (!config.quantization)
        weight.refuse("MLX without its config.json, which alone tells the width of its codes,");
    if (const std::string method = config.method(); !method.empty() && method != "mlx" && method != "auto-round")
        weight.refuse(concat("the ", method, " format"));
    // As in MLX, a layer's entry replaces the top level whole.
    const Json& own = config.setting(tensors.name());
    const Json& settings = own.is_object() ? own : *config.quantization;
    const std::string mode = wordOf(member(settings, "mode")).value_or("affine");
    if (mode == "affine") {
        describeAffine(tensors, weight, integerOf(member(settings, "bits")).value_or(4),
                       integerOf(member(settings, "group_size")).value_or(64));
        return;
    }
    if (mode == "mxfp4" || mode == "mxfp8")
        (mode == "mxfp4" ? kMxfp4 : kMxfp8).decode(tensors.need("weight"), tensors.need("scales"), weight);
    else if (mode == "nvfp4")
        describeNvfp4(tensors, weight);
    else
        weight.refuse("MLX's mode " + mode);
}

/// These models multiply by 1 + weight, and mlx-lm stores that sum.
void claimShiftedNorms(Claims& claims) {
    static const Pattern models("^qwen3_(next|5)");
    static const Pattern norms(R"((\.(input_layernorm|post_attention_layernorm|[qk]_norm)|model\.norm)\.weight$)");
    if (valueOf(claims.checkpoint().metadata, "header.format") != "mlx" || !models.matches(claims.config().modelType))
        return;
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        if (!claims.isFree(tensor) || !norms.matches(tensor.name))
            continue;
        claims.add(tensor.name, {&tensor}, [](Weight& weight) {
            weight.bePlain();
            weight.undone = {{Step::Kind::NormPlusOne}};
            weight.open = [plain = weight.open](const Weight& self, Extent extent) {
                return mapped(plain(self, extent), [](float value) { return value - 1; });
            };
        });
    }
}

} // namespace

void claimMlx(Claims& claims) {
    claimShiftedNorms(claims);
    for (const std::string_view layer : claims.layersWith({"weight", "biases"})) {
        const StoredTensor* codes = claims.findFree(layer, "weight");
        const bool hasScales = claims.findFree(layer, "scales") != nullptr;
        const bool hasBiases = claims.findFree(layer, "biases") != nullptr;
        if ((hasScales && hasBiases) ||
            (codes != nullptr && codes->dtype == DType::U32 && (hasScales || claims.config().quantization)))
            claims.addLayer(layer, "weight",
                            [&](Layer& tensors, Weight& weight) { describeLayer(tensors, weight, claims.config()); });
    }
}

} // namespace ql
