#pragma once

#include "engine/matrix/matrix.h"

// `factors` is a matrix of one row.
namespace ql {

/// Multiplies each equal share of the rows by its factor: there may be one in all, one per expert or one per row.
MatrixPtr rowsTimes(MatrixPtr matrix, MatrixPtr factors);
MatrixPtr rowsOver(MatrixPtr matrix, MatrixPtr factors);

/// There is a factor for each column.
MatrixPtr columnsTimes(MatrixPtr matrix, MatrixPtr factors);
MatrixPtr columnsOver(MatrixPtr matrix, MatrixPtr factors);

} // namespace ql
