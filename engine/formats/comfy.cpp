// ComfyUI. A layer keeps its codes in `weight`, and is described by a JSON object: in the header's
// _quantization_metadata, or in its tensor `comfy_quant`. The older scaled FP8 has a `scale_weight` and no description.

#include "engine/containers/small_tensors.h"
#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/input_factors.h"
#include "engine/formats/parts/microscaling.h"
#include "engine/formats/parts/picked.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/formats/parts/plain_values.h"
#include "engine/formats/parts/rotation.h"
#include "engine/formats/parts/scale_grid.h"
#include "engine/matrix/scaled.h"

#include <nlohmann/json.hpp>

#include <bit>

namespace ql {
namespace {

/// Block scales in the order that tensor cores read them: tiles of 128 rows and 4 blocks.
struct TiledScales {
    const StoredTensor* tensor;
    Extent extent;
    const std::array<float, 256>* values;

    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        const Rect tiles = rect.inBlocksOf({128, 4});
        return {tensor, 128 * roundUp(extent.cols, 4), {tiles.row, 512 * tiles.col, tiles.rows, 512 * tiles.cols}};
    }
    [[nodiscard]] float valueAt(const PickedBytes& bytes, int64_t row, int64_t col) const {
        return (
            *values)[bytes.at<uint8_t>(row >> 7, (col >> 2) * 512 + (row & 31) * 16 + (row >> 5 & 3) * 4 + (col & 3))];
    }
};

/// One layer, with its description.
class Describer {
public:
    Describer(Layer& tensors, Weight& weight, const Json& description)
        : m_tensors(tensors), m_weight(weight), m_description(description), m_codes(tensors.need("weight")) {}

    void describe() {
        const std::optional<std::string> format = wordOf(member(m_description, "format"));
        if (!format)
            throw m_codes.error("its description has no format, and ComfyUI refuses such a file");
        if (m_codes.shape.size() == 3 && contains(m_codes.name, "expert"))
            m_weight.refuse("a bank of experts in ComfyUI's " + *format);
        if (format == "float8_e4m3fn" || format == "float8_e5m2")
            m_weight.decodeWith(bytes());
        else if (format == "int8_tensorwise")
            int8();
        else if (format == "convrot_w4a4")
            int4();
        else if (format == "asym_w4a8_int8")
            int4InInt8();
        else if (format == "nvfp4" || format == "mxfp8")
            microscaled(format == "nvfp4" ? kNvfp4 : kMxfp8);
        else
            m_weight.refuse(concat("ComfyUI's ", *format, " format"));
        applyInputFactors(m_tensors, m_weight);
    }

private:
    [[nodiscard]] const Json& setting(std::string_view key) const {
        const Json& own = member(m_description, key);
        return own.is_null() ? member(member(m_description, "params"), key) : own;
    }

    ScaledCodes bytes() {
        const StoredTensor* older = m_tensors.find("scale_weight");
        return describeScaledBytes(m_codes, older != nullptr ? *older : m_tensors.need("weight_scale"),
                                   GroupSizes(ModelConfig()), m_weight);
    }

    /// The layer's rows and columns, if it has `perByte` codes in a byte.
    Extent matrixOf(int64_t perByte) {
        if (ofType(m_codes, {DType::I8}).shape.size() != 2)
            m_weight.refuse("ConvRot on what is not a matrix");
        m_weight.shape = {m_codes.shape[0], perByte * m_codes.shape[1]};
        return {m_weight.shape->front(), m_weight.shape->back()};
    }

    void rotate(std::function<MatrixPtr()> unrotated) {
        constexpr int64_t kLongestRun = 1 << 16;
        const int64_t run = integerOf(setting("convrot_groupsize")).value_or(256);
        const int64_t inputs = m_weight.shape.value().back();
        if (run < 4 || run > kLongestRun || !std::has_single_bit(static_cast<uint64_t>(run)) ||
            std::countr_zero(static_cast<uint64_t>(run)) % 2 != 0 || inputs % run != 0)
            throw m_codes.error(concat("its convrot_groupsize of ", run, " is not a power of 4 that divides ", inputs));
        m_weight.undone = {{Step::Kind::ConvRotUndone}};
        m_weight.decodeWith([unrotated = std::move(unrotated), run] { return convRotated(unrotated(), run); });
    }

    void int8() {
        ofType(m_codes, {DType::I8});
        const ScaledCodes layer = bytes();
        const bool isRotated = flagOf(setting("convrot")).value_or(false);
        m_weight.scheme = Scheme::ofSymmetric(isRotated ? "convrot" : "comfy", 8, m_weight.scheme.groupSize);
        m_weight.scheme.layout = Layout::ComfyIntegers;
        if (!isRotated) {
            m_weight.decodeWith(layer);
            return;
        }
        matrixOf(1);
        rotate(layer);
    }

    void int4() {
        const Extent extent = matrixOf(2);
        const StoredTensor& scales = ofFloats(m_tensors.need("weight_scale"), extent.rows);
        m_weight.scheme = Scheme::ofSymmetric("convrot", 4, Scheme::kWholeRow);
        m_weight.scheme.layout = Layout::ComfyIntegers;
        rotate(ScaledCodes{.codes = CodeRows::ofSigned(m_codes, extent, 4),
                           .block = {1, extent.cols},
                           .scales = plainMatrix(scales, {extent.rows, 1})});
    }

    /// Codes and the scales of their groups make an int8, which then has a scale per row.
    void int4InInt8() {
        const Extent extent = matrixOf(2);
        const int64_t group = std::clamp<int64_t>(integerOf(setting("group_size")).value_or(16), 1, extent.cols);
        const Extent cells{extent.rows, ceilDiv(extent.cols, group)};
        const StoredTensor& scales = m_tensors.need("weight_s_rel");
        if (stackedExtent(scales).cols != cells.cols)
            m_weight.refuse("ComfyUI's asym_w4a8_int8 at another width than 4 bits");
        ofShape(scales, {cells.rows, cells.cols});
        const StoredTensor* table = m_tensors.find("weight_codebook");
        m_weight.scheme =
            table != nullptr ? Scheme::ofUnsigned("convrot", 4, group) : Scheme::ofSigned("convrot", 4, group);
        m_weight.scheme.layout = Layout::ComfyIntegers;
        ScaledCodes layer{
            .codes = {&m_codes, extent, {4}, m_weight.scheme.lowestCode}, .block = {1, group}, .roundsToInt8 = true};
        if (table != nullptr)
            layer.codes.table = plainRow(ofFloats(*table, 16));
        layer.scales = scales.dtype == DType::U8 ? plainMatrix(scales, cells, DType::F8E4M3)
                                                 : plainMatrix(ofFloats(scales), cells);
        rotate([layer, ofRows = plainRow(ofFloats(m_tensors.need("weight_s_channel"), extent.rows))] {
            return rowsTimes(layer(), ofRows);
        });
    }

    void microscaled(const Microscaling& format) {
        static const std::array<float, 256> e4m3 = float8Values(DType::F8E4M3);
        static const std::array<float, 256> e8m0 = float8Values(DType::F8E8M0);
        if (m_codes.shape.size() != 2)
            m_weight.refuse(concat(format.name, " on what is not a matrix"));
        ScaledCodes layer = format.describe(m_codes, format.shapeOf(m_codes), m_weight);
        m_weight.padding = format.block;
        const Extent cells{layer.codes.extent.rows, ceilDiv(layer.codes.extent.cols, format.block)};
        const Shape padded{roundUp(cells.rows, 128), roundUp(cells.cols, 4)};
        const StoredTensor& scales =
            ofShape(ofType(m_tensors.need("weight_scale"), {format.scaleType, DType::U8}), padded);
        layer.scales = picked(TiledScales{&scales, cells, format.bits == 4 ? &e4m3 : &e8m0});
        if (format.bits == 4) {
            layer.codes.packing.order = Packing::Order::HighFirst;
            layer.scales = rowsTimes(layer.scales, plainRow(ofFloats(m_tensors.need("weight_scale_2"), 1)));
        }
        m_weight.decodeWith(layer);
    }

    Layer& m_tensors;
    Weight& m_weight;
    const Json& m_description;
    const StoredTensor& m_codes;
};

/// The header may name a layer with or without the prefix that wraps the model.
const Json& entryOf(const Json& layers, std::string_view layer) {
    for (const std::string_view prefix : {"model.diffusion_model.", "model.model.", "net.", "model."}) {
        if (layers.contains(layer))
            break;
        const std::string other =
            layer.starts_with(prefix) ? std::string(layer.substr(prefix.size())) : concat(prefix, layer);
        if (layers.contains(other))
            return member(layers, other);
    }
    return member(layers, layer);
}

void describeLayer(Layer& tensors, Weight& weight, const Json& entry) {
    weight.describesItself = true;
    const StoredTensor* marker = tensors.find("comfy_quant");
    if (!entry.is_null())
        Describer(tensors, weight, entry).describe();
    else if (marker != nullptr)
        Describer(tensors, weight, readJson(*marker)).describe();
    else if (tensors.find("scale_weight") != nullptr)
        Describer(tensors, weight, {{"format", "float8_e4m3fn"}}).describe();
    else
        throw weight.parts.front()->error("it has scales but no description, so ComfyUI would use its bare codes");
}

} // namespace

void claimComfy(Claims& claims) {
    const std::optional<std::string> header = valueOf(claims.checkpoint().metadata, "header._quantization_metadata");
    if (!header && claims.layersWith({"comfy_quant", "scale_weight"}).empty())
        return;
    const Json described = parseJson(header.value_or("{}"), claims.checkpoint().label + ": _quantization_metadata");
    for (const std::string_view layer : claims.layersWith({"weight", "comfy_quant", "scale_weight", "weight_scale"})) {
        const Json& entry = entryOf(member(described, "layers"), layer);
        const auto has = [&](std::string_view suffix) { return claims.findFree(layer, suffix) != nullptr; };
        if (!entry.is_null() || has("comfy_quant") || has("scale_weight") || has("weight_scale"))
            claims.addLayer(layer, "weight",
                            [&](Layer& tensors, Weight& weight) { describeLayer(tensors, weight, entry); });
    }
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        const std::string_view last = lastWordOf(tensor.name);
        if (!tensor.problem && (last == "scaled_fp8" || last == "scale_input" || last == "input_scale"))
            claims.drop(tensor);
    }
}

} // namespace ql
