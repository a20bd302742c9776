#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Each weight at the nearest of 2^bits even levels that reach its group's largest magnitude. A group is `groupLength`
/// weights of a row.
MatrixPtr roundedToGrid(MatrixPtr matrix, int bits, int64_t groupLength);

/// Each weight at the nearest floating-point number with so many bits after the point, whatever its exponent.
MatrixPtr roundedToMantissa(MatrixPtr matrix, int mantissaBits);

} // namespace ql
