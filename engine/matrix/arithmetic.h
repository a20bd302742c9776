#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// `factor` times the matrix product. It is formed tile by tile, so the shared side should be short.
MatrixPtr product(MatrixPtr left, MatrixPtr right, float factor);

/// `matrix` plus `factor` times `other`, which has the same extent. It has no codes.
MatrixPtr plus(MatrixPtr matrix, MatrixPtr other, float factor = 1);

} // namespace ql
