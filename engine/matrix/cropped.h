#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// The top left corner of `matrix`.
MatrixPtr cropped(MatrixPtr matrix, Extent extent);

} // namespace ql
