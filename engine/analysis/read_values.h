#pragma once

#include "engine/matrix/matrix.h"

#include <stop_token>

namespace ql {

/// Reads and decodes a small rectangle, row by row. Throws Error or Cancelled.
std::vector<float> readValues(const Matrix& matrix, const Rect& rect, const std::stop_token& stop);

inline std::vector<float> readValues(const Matrix& matrix, const std::stop_token& stop) {
    return readValues(matrix, Rect::covering(matrix.extent()), stop);
}

} // namespace ql
