// bitsandbytes. At 4 bits the flattened weight is cut into blocks, whatever its rows:
//   weight                      bytes typed as anything; the even code is the high nibble
//   weight.quant_map            F32 [16], the levels
//   weight.absmax               a scale per block: F32, or U8 that is itself looked up and scaled in blocks, by
//                               weight.nested_quant_map, weight.nested_absmax and an offset
//   weight.quant_state.bitsandbytes__nf4 or __fp4   JSON: the shape, the sizes of the blocks and that offset
// At 8 bits, `weight` is I8 and SCB holds the largest magnitude of each row.

#include "engine/containers/small_tensors.h"
#include "engine/core/text.h"
#include "engine/formats/claims.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/code_rows.h"
#include "engine/formats/parts/picked.h"
#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/held.h"
#include "engine/matrix/scaled.h"

#include <nlohmann/json.hpp>

#include <bit>
#include <numeric>

namespace ql {
namespace {

struct Nesting {
    const StoredTensor* levels = nullptr; ///< null if the scales are plain
    const StoredTensor* scales = nullptr;
    int shift = 0; ///< log2 of the block size
    float offset = 0;
};

/// The scales as a grid over the weight. Its cells are as wide as divides both a row and a block.
class BlockScales final : public Matrix {
public:
    BlockScales(const StoredTensor& scales, Nesting nesting, Extent weights, int shift)
        : m_scales(scales), m_nesting(nesting), m_weights(weights), m_shift(shift),
          m_cell(std::gcd(weights.cols, int64_t{1} << shift)) {}

    [[nodiscard]] int64_t cellWidth() const { return m_cell; }
    [[nodiscard]] Extent extent() const override { return {m_weights.rows, m_weights.cols / m_cell}; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(m_scales, rect, 0));
        if (m_nesting.levels != nullptr)
            windows.insert(windows.end(), {windowOf(*m_nesting.scales, rect, m_nesting.shift), levelWindow()});
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        const auto fill = [&](const auto& scaleOf) {
            for (int64_t row = 0; row < rect.rows; ++row) {
                for (int64_t col = 0; col < rect.cols; ++col)
                    out.row(row)[col] = scaleOf(blockOf(rect.row + row, rect.col + col));
            }
        };
        const PickedBytes own(windowOf(m_scales, rect, 0), slab);
        if (m_nesting.levels == nullptr) {
            fill([&](int64_t block) { return own.at<float>(0, block); });
            return;
        }
        const PickedBytes outer(windowOf(*m_nesting.scales, rect, m_nesting.shift), slab);
        const PickedBytes levels(levelWindow(), slab);
        fill([&](int64_t block) {
            return levels.at<float>(0, own.at<uint8_t>(0, block)) * outer.at<float>(0, block >> m_nesting.shift) +
                   m_nesting.offset;
        });
    }

private:
    [[nodiscard]] int64_t blockOf(int64_t row, int64_t col) const {
        return (row * m_weights.cols + col * m_cell) >> m_shift;
    }
    [[nodiscard]] ByteWindow windowOf(const StoredTensor& tensor, const Rect& rect, int shift) const {
        const int64_t first = blockOf(rect.row, rect.col) >> shift;
        const int64_t last = blockOf(rect.endRow() - 1, rect.endCol() - 1) >> shift;
        return ByteWindow::ofElements(tensor, elementCount(tensor.shape), {0, first, 1, last + 1 - first});
    }
    [[nodiscard]] ByteWindow levelWindow() const {
        return ByteWindow::ofElements(*m_nesting.levels, 256, {0, 0, 1, 256});
    }

    const StoredTensor& m_scales;
    Nesting m_nesting;
    Extent m_weights;
    int m_shift;
    int64_t m_cell;
};

int blockShiftOf(const Json& state, std::string_view key, const StoredTensor& source) {
    const auto size = static_cast<uint64_t>(integerOf(member(state, key)).value_or(0));
    if (!std::has_single_bit(size) || size > 1 << 20)
        throw source.error(concat("its ", key, " is not a power of two"));
    return std::countr_zero(size);
}

Nesting nestingOf(Layer& tensors, const Json& state, const StoredTensor& source, int64_t blocks) {
    if (!state.contains("nested_blocksize") && tensors.find("weight.nested_absmax") == nullptr)
        return {};
    const int shift = blockShiftOf(state, "nested_blocksize", source);
    const Json& offset = member(state, "nested_offset");
    if (!offset.is_number())
        throw source.error("it has no nested_offset");
    return {&ofFloats(ofType(tensors.need("weight.nested_quant_map"), {DType::F32}), 256),
            &ofFloats(ofType(tensors.need("weight.nested_absmax"), {DType::F32}), ceilDiv(blocks, int64_t{1} << shift)),
            shift, offset.get<float>()};
}

Shape shapeOf(const Json& state, const StoredTensor& codes) {
    Shape shape;
    double volume = 1;
    for (const Json& size : member(state, "shape"))
        volume *= static_cast<double>(shape.emplace_back(std::max<int64_t>(integerOf(size).value_or(0), 0)));
    if (shape.size() < 2 || volume == 0 || std::ceil(volume / 2) != static_cast<double>(codes.byteSize))
        throw codes.error(concat("its quant_state says ", shapeText(shape), ", but it has ", codes.byteSize, " bytes"));
    return shape;
}

void describeFourBits(Layer& tensors, Weight& weight) {
    const StoredTensor* fp4 = tensors.find("weight.quant_state.bitsandbytes__fp4");
    const StoredTensor& source = fp4 != nullptr ? *fp4 : tensors.need("weight.quant_state.bitsandbytes__nf4");
    const StoredTensor& codes = ofType(tensors.need("weight"), {DType::U8, DType::BF16, DType::F16, DType::F32});
    const Json state = readJson(source);
    const Shape shape = shapeOf(state, codes);
    const Extent extent = matrixExtent(shape);
    if (extent.cols % 2 != 0)
        weight.refuse("bitsandbytes with rows that end within a byte");
    if (codes.shape.size() == 2 && codes.shape[0] == 1 && codes.shape[1] > 1)
        weight.refuse("bitsandbytes' transposed storage");
    const int shift = blockShiftOf(state, "blocksize", source);
    const int64_t blocks = ceilDiv(extent.area(), int64_t{1} << shift);
    const Nesting nesting = nestingOf(tensors, state, source, blocks);
    const Shape absmaxShape{blocks};
    const StoredTensor& absmax = ofShape(
        ofType(tensors.need("weight.absmax"), {nesting.levels != nullptr ? DType::U8 : DType::F32}), absmaxShape);
    const auto scales = std::make_shared<BlockScales>(absmax, nesting, extent, shift);

    weight.shape = shape;
    weight.scheme = Scheme::ofUnsigned(
        concat(fp4 != nullptr ? "bnb-fp4-g" : "bnb-nf4-g", 1 << shift, nesting.levels != nullptr ? "-nested" : ""), 4,
        1 << shift);
    weight.scheme.isFixed = true;
    if (fp4 != nullptr)
        weight.scheme.endpointCodes = weight.scheme.saturatedCodes = {3, 11};
    weight.decodeWith(ScaledCodes{.codes = {.tensor = &codes,
                                            .extent = extent,
                                            .packing = {4, Packing::Order::HighFirst},
                                            .table = plainRow(ofFloats(tensors.need("weight.quant_map"), 16))},
                                  .block = {1, scales->cellWidth()},
                                  .scales = scales});
}

void describeEightBits(Layer& tensors, Weight& weight) {
    if (const StoredTensor* order = tensors.find("weight_format"); order != nullptr && readIntegers(*order) != Shape{0})
        weight.refuse("bitsandbytes int8 in the tiles of a graphics card");
    const StoredTensor& codes = ofType(tensors.need("weight"), {DType::I8});
    const Extent extent = stackedExtent(codes);
    const MatrixPtr largest = plainMatrix(ofFloats(tensors.need("SCB"), extent.rows), {extent.rows, 1});
    weight.shape = codes.shape;
    weight.scheme = Scheme::ofSymmetric("bnb", 8, Scheme::kWholeRow);
    // In bitsandbytes' own order, so that the last bit agrees.
    const ScaledCodes layer{
        .codes = CodeRows::ofSigned(codes, extent, 8), .block = {1, extent.cols}, .scales = largest};
    weight.decodeWith([layer] { return rowsTimes(layer(), held({1.0F / 127})); });
}

} // namespace

void claimBitsandbytes(Claims& claims) {
    for (const std::string_view layer : claims.layersWith({"weight.absmax", "weight.quant_map"}))
        claims.addLayer(layer, "weight", describeFourBits);
    for (const std::string_view layer : claims.layersWith({"SCB", "weight_format"}))
        claims.addLayer(layer, "weight", describeEightBits);
}

} // namespace ql
