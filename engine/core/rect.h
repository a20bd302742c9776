#pragma once

#include <algorithm>
#include <cstdint>

namespace ql {

constexpr int64_t ceilDiv(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}
constexpr int64_t roundUp(int64_t value, int64_t multiple) {
    return ceilDiv(value, multiple) * multiple;
}

struct Extent {
    int64_t rows = 0;
    int64_t cols = 0;

    [[nodiscard]] constexpr int64_t area() const { return rows * cols; }
    bool operator==(const Extent&) const = default;
};

struct Rect {
    int64_t row = 0;
    int64_t col = 0;
    int64_t rows = 0;
    int64_t cols = 0;

    [[nodiscard]] static constexpr Rect covering(Extent extent) { return {0, 0, extent.rows, extent.cols}; }
    [[nodiscard]] constexpr int64_t endRow() const { return row + rows; }
    [[nodiscard]] constexpr int64_t endCol() const { return col + cols; }
    [[nodiscard]] constexpr int64_t area() const { return rows * cols; }
    [[nodiscard]] constexpr Rect transposed() const { return {col, row, cols, rows}; }
    [[nodiscard]] constexpr bool contains(const Rect& other) const {
        return row <= other.row && col <= other.col && other.endRow() <= endRow() && other.endCol() <= endCol();
    }
    [[nodiscard]] constexpr Rect clippedTo(const Rect& bounds) const {
        const int64_t top = std::max(row, bounds.row);
        const int64_t left = std::max(col, bounds.col);
        return {top, left, std::max<int64_t>(0, std::min(endRow(), bounds.endRow()) - top),
                std::max<int64_t>(0, std::min(endCol(), bounds.endCol()) - left)};
    }
    /// The blocks of a grid that it touches, counted in blocks.
    [[nodiscard]] constexpr Rect inBlocksOf(Extent block) const {
        const int64_t top = row / block.rows;
        const int64_t left = col / block.cols;
        return {top, left, ceilDiv(endRow(), block.rows) - top, ceilDiv(endCol(), block.cols) - left};
    }
    bool operator==(const Rect&) const = default;
};

} // namespace ql
