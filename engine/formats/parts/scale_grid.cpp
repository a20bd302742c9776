#include "engine/formats/parts/scale_grid.h"

#include "engine/core/text.h"
#include "engine/formats/parts/checks.h"
#include "engine/formats/parts/plain_matrix.h"

namespace ql {
namespace {

/// With as many dimensions as the weight, where that is what it means.
Shape gridShape(const Shape& weight, Shape grid) {
    if (weight.size() == 2 && grid.size() == 4 && grid[1] == 1 && grid[3] == 1) // ModelOpt's blocks
        return {grid[0], grid[2]};
    if (elementCount(grid) == 1)
        grid.clear();
    if (grid.size() < weight.size() && std::equal(grid.begin(), grid.end(), weight.begin()))
        grid.resize(weight.size(), 1);
    return grid;
}

} // namespace

ScaleGrid::ScaleGrid(const Shape& shape, const StoredTensor& scales, const GroupSizes& sizes) {
    const Shape grid = gridShape(shape, scales.shape);
    const int64_t count = elementCount(grid);
    const bool hasRank = grid.size() == shape.size() && count > 0;
    if (hasRank && (count == 1 || (count == grid[0] && count == shape[0]))) {
        // One for all, or one for each output channel or expert, holds in any rows.
        extent = matrixExtent(shape);
        if (extent.rows % count != 0)
            extent = {count, extent.area() / count};
        cells = {count, 1};
        block = {extent.rows / count, extent.cols};
        return;
    }
    if (!hasRank || (shape.size() != 2 && (shape.size() != 3 || grid[0] != shape[0])))
        throw scales.error(concat("scales of ", shapeText(scales.shape), " do not fit weights of ", shapeText(shape)));
    extent = {elementCount(shape) / shape.back(), shape.back()};
    cells = {count / grid.back(), grid.back()};
    bankRows = shape[shape.size() - 2];
    block = sizes.blockOf({bankRows, extent.cols}, {grid[grid.size() - 2], cells.cols}, scales);
}

std::optional<int64_t> ScaleGrid::groupSize() const {
    if (block.rows > 1)
        return std::nullopt;
    return cells.cols == 1 ? Scheme::kWholeRow : block.cols;
}

std::string ScaleGrid::text() const {
    return block.rows > 1 && bankRows > 0 ? concat("block", block.rows, "x", block.cols) : groupText(groupSize());
}

ScaledCodes ScaleGrid::scaling(CodeRows codes, const StoredTensor& scales) const {
    return {.codes = std::move(codes),
            .block = block,
            .scales = plainMatrix(ofFloats(scales), cells),
            .bankRows = bankRows};
}

ScaledCodes describeScaledBytes(const StoredTensor& codes, const StoredTensor& scales, const GroupSizes& sizes,
                                Weight& weight) {
    const DType type =
        ofType(codes, {DType::F8E4M3, DType::F8E5M2, DType::F8E4M3Fnuz, DType::F8E5M2Fnuz, DType::I8}).dtype;
    const ScaleGrid grid(codes.shape, scales, sizes);
    weight.shape = codes.shape;
    weight.keepsLayout = true;
    if (type == DType::I8) {
        weight.scheme = Scheme::ofSigned("int8-" + grid.text(), 8, grid.groupSize());
        weight.scheme.layout = Layout::ScaledInt8;
        weight.scheme.isFixed = true;
        return grid.scaling(CodeRows::ofSigned(codes, grid.extent, 8), scales);
    }
    const std::string name = concat("fp8-", lowerCase(describe(type).name.substr(3)), "-", grid.text());
    weight.scheme = Scheme::ofFloat8(name, type, grid.groupSize());
    return grid.scaling(CodeRows::ofFloat8(codes, grid.extent, type), scales);
}

} // namespace ql
