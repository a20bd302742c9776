#pragma once

#include "engine/matrix/matrix.h"

#include <span>
#include <stop_token>

namespace ql {

/// A small rectangle of a matrix, read and decoded. Rows and columns count from its own corner.
class Patch {
public:
    /// `wanted` is clipped to the matrix. Throws Error or Cancelled.
    Patch(MatrixPtr matrix, const Rect& wanted, const std::stop_token& stop);

    [[nodiscard]] const Rect& rect() const { return m_rect; }
    /// Row by row.
    [[nodiscard]] const std::vector<float>& values() const { return m_values; }
    [[nodiscard]] std::span<const float> row(int64_t index) const {
        return std::span(m_values).subspan(static_cast<size_t>(index * m_rect.cols), static_cast<size_t>(m_rect.cols));
    }
    [[nodiscard]] float at(int64_t row, int64_t col) const {
        return m_values[static_cast<size_t>(row * m_rect.cols + col)];
    }
    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col) const {
        return m_matrix->coding(m_rect.row + row, m_rect.col + col, m_slab);
    }

private:
    MatrixPtr m_matrix;
    Rect m_rect;
    mutable Slab m_slab;
    std::vector<float> m_values;
};

/// All of a small matrix.
inline std::vector<float> readValues(const MatrixPtr& matrix, const std::stop_token& stop) {
    return Patch(matrix, Rect::covering(matrix->extent()), stop).values();
}

} // namespace ql
