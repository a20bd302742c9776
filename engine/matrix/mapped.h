#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Applies `function` to every value. Meant for vectors and other small tensors.
MatrixPtr mapped(MatrixPtr matrix, float (*function)(float));

} // namespace ql
