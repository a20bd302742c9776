#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Converts rows of any plain type to float32, as torch's `.float()` does.
void convertToFloat(DType type, ByteRows in, Extent extent, Tile out);

} // namespace ql
