#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Swaps rows and columns. Doing it twice gives back the original, at no cost.
MatrixPtr transposed(MatrixPtr matrix);

} // namespace ql
