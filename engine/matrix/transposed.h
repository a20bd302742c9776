#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

void transposeTile(Tile in, Extent inExtent, Tile out);

/// Swaps rows and columns. Doing it twice gives back the original, at no cost.
MatrixPtr transposed(MatrixPtr matrix);

} // namespace ql
