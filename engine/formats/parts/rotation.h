#pragma once

#include "engine/matrix/matrix.h"

// Both rotations are orthogonal and their own inverses. Runs must divide the matrix.
namespace ql {

/// Sylvester's Hadamard matrix on every `runs.cols` values of a row and every `runs.rows` of a column: powers of 2.
MatrixPtr hadamardRotated(MatrixPtr matrix, Extent runs);

/// ConvRot's matrix, a Kronecker power of the regular 4 x 4 Hadamard matrix, on every `run` values of a row.
MatrixPtr convRotated(MatrixPtr matrix, int64_t run);

} // namespace ql
