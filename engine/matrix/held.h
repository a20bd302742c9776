#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// One row of values that are in memory.
MatrixPtr held(std::vector<float> values);
/// The same, cut into rows.
MatrixPtr held(std::vector<float> values, Extent extent);

} // namespace ql
