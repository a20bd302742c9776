// The packed formats of compressed-tensors, which auto-round's 4-bit floats share. Its 8-bit layers are in
// scaled_bytes.cpp. For N outputs, K inputs, G groups and b bits:
//   weight_packed        I32 [N, K*b/32], counted from the lowest value; or U8 [N, K/2] of E2M1, the even input low
//   weight_shape         [2]           integers only
//   weight_scale         per tensor, row, group or block
//   weight_zero_point    I32 [N*b/32, G], packed down its columns; or plain, in the shape of the scales
//   weight_g_idx         I32 [K]       optional: the group of each input
//   weight_global_scale  F32 [1]       NVFP4 only: divides

#include "engine/containers/small_tensors.h"
#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/microscaling.h"
#include "engine/formats/parts/picked.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/formats/parts/scale_grid.h"
#include "engine/matrix/scaled.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

struct PackedZeros {
    const StoredTensor* tensor;
    Extent extent;
    Packing packing;

    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        const int64_t first = packing.firstBitOf(rect.row) / 32;
        return ByteWindow::ofElements(*tensor, extent.cols,
                                      {first, rect.col, packing.wordsOf(rect.endRow()) - first, rect.cols});
    }
    [[nodiscard]] float valueAt(const PickedBytes& bytes, int64_t row, int64_t col) const {
        const int64_t bit = packing.firstBitOf(row);
        uint64_t words = bytes.at<uint32_t>(bit / 32, col);
        if (bit % 32 + packing.bits > 32)
            words |= uint64_t{bytes.at<uint32_t>(bit / 32 + 1, col)} << 32;
        const int levels = 1 << packing.bits;
        const int level = (static_cast<int>(words >> bit % 32 & 0xFF) & (levels - 1)) - levels / 2;
        return static_cast<float>(level);
    }
};

/// Older releases let no code straddle two words, and newer ones do; the number of words tells which. Where that fits
/// several widths, only one of them may be declared.
Packing packingOf(const StoredTensor& codes, int64_t inputs, const ModelConfig& config) {
    const auto isDeclared = [&](const Packing& packing) {
        const Json& groups = config.setting("config_groups");
        return std::any_of(groups.begin(), groups.end(), [&](const Json& group) {
            return integerOf(member(member(group, "weights"), "num_bits")) == packing.bits;
        });
    };
    std::vector<Packing> fitting;
    for (int bits = 1; bits <= 8; ++bits) {
        for (const Packing packing : {Packing{bits}, {bits, Packing::Order::WithinWords}}) {
            const bool isRepeat = packing.order == Packing::Order::WithinWords && 32 % bits == 0;
            if (!isRepeat && packing.wordsOf(inputs) == codes.shape.back())
                fitting.push_back(packing);
        }
    }
    if (std::ranges::any_of(fitting, isDeclared))
        std::erase_if(fitting, std::not_fn(isDeclared));
    else if (fitting.size() > 1)
        std::erase_if(fitting, [](const Packing& packing) { return 32 % packing.bits != 0; });
    if (fitting.size() != 1)
        throw codes.error(concat("rows of ", codes.shape.back(), " words hold ", inputs, " codes ",
                                 fitting.empty() ? "at no width" : "in more than one way"));
    return fitting.front();
}

MatrixPtr zerosOf(const StoredTensor& zeros, const ScaleGrid& grid, Packing packing, const Weight& weight) {
    if (zeros.dtype != DType::I32 && elementCount(zeros.shape) == grid.cells.area())
        return plainMatrix(zeros, grid.cells);
    if (weight.shape.value().size() != 2)
        weight.refuse("a bank of experts with packed zero points");
    ofShape(ofType(zeros, {DType::I32}), {packing.wordsOf(grid.cells.rows), grid.cells.cols});
    return picked(PackedZeros{&zeros, grid.cells, packing});
}

void describeIntegers(Layer& tensors, Weight& weight, const ModelConfig& config, const GroupSizes& sizes) {
    const StoredTensor& codes = ofType(tensors.need("weight_packed"), {DType::I32});
    const StoredTensor& shapeTensor = tensors.need("weight_shape");
    const Shape shape = readIntegers(shapeTensor);
    const Extent words = stackedExtent(codes);
    if (shape.empty() || shape.back() <= 0 || shape.back() > 32 * words.cols ||
        withColumns(shape, words.cols) != codes.shape)
        throw shapeTensor.error(
            concat("it says ", shapeText(shape), ", but weight_packed is ", shapeText(codes.shape)));
    const Packing packing = packingOf(codes, shape.back(), config);
    const StoredTensor& scales = tensors.need("weight_scale");
    const ScaleGrid grid(shape, scales, sizes);
    if (grid.extent.cols != shape.back())
        weight.refuse("a packed convolution");
    weight.shape = shape;
    weight.scheme = Scheme::ofSigned("ct", packing.bits, grid.groupSize());
    weight.scheme.layout = Layout::CompressedIntegers;
    if (!grid.groupSize()) {
        weight.scheme.family = concat("ct-int", packing.bits, "-", grid.text());
        weight.scheme.isFixed = true;
    }
    ScaledCodes layer = grid.scaling({&codes, grid.extent, packing, weight.scheme.lowestCode}, scales);
    if (const StoredTensor* zeros = tensors.find("weight_zero_point"))
        layer.zeros = zerosOf(*zeros, grid, packing, weight);
    layer.groupIndex = groupIndexOf(tensors.find("weight_g_idx"), shape.back());
    weight.scheme.hasGroupIndex = layer.groupIndex != nullptr;
    weight.decodeWith(layer);
}

void describeFloats(Layer& tensors, Weight& weight) {
    const StoredTensor& codes = tensors.need("weight_packed");
    const StoredTensor& scales = tensors.need("weight_scale");
    tensors.find("weight_shape");
    const int64_t bytesPerBlock = stackedExtent(codes).cols / stackedExtent(scales).cols;
    if (bytesPerBlock == 24)
        weight.refuse("MXFP6");
    if (scales.dtype != DType::F8E4M3) {
        kMxfp4.decode(codes, scales, weight);
        return;
    }
    ScaledCodes layer = kNvfp4.describe(codes, kNvfp4.shapeOf(codes), weight);
    layer.scales =
        rowsOver(kNvfp4.rowMajorScales(scales, weight), plainRow(ofFloats(tensors.need("weight_global_scale"), 1)));
    weight.decodeWith(layer);
}

/// Other formats have tensors of the same names and shapes.
void refuseLookAlikes(Layer& tensors, const Weight& weight, const ModelConfig& config) {
    const std::string method = config.method();
    if (!method.empty() && method != "compressed-tensors" && method != "auto-round")
        weight.refuse(concat("the ", method, " format"));
    if (const std::string type = config.word("data_type"); contains(type, "mx_int") || contains(type, "v2"))
        weight.refuse("auto-round's data type " + type);
    if (tensors.find("scale_packed") != nullptr)
        weight.refuse("compressed-tensors' marlin-24 format");
    if (tensors.find("weight_codebook") != nullptr)
        weight.refuse("compressed-tensors' lut-b format");
}

} // namespace

void claimCompressedTensors(Claims& claims) {
    const GroupSizes sizes(claims.config());
    for (const std::string_view layer : claims.layersWith({"weight_packed", "weight_shape", "weight_global_scale"})) {
        if (claims.findFree(layer, "weight") != nullptr)
            continue;
        claims.addLayer(layer, "weight_packed", [&](Layer& tensors, Weight& weight) {
            refuseLookAlikes(tensors, weight, claims.config());
            if (tensors.need("weight_packed").dtype == DType::U8)
                describeFloats(tensors, weight);
            else
                describeIntegers(tensors, weight, claims.config(), sizes);
        });
    }
}

} // namespace ql
