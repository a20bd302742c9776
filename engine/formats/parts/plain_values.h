#pragma once

#include "engine/matrix/matrix.h"

#include <array>

namespace ql {

/// Converts rows of any plain type to float32, as torch's `.float()` does.
void convertToFloat(DType type, ByteRows in, Extent extent, Tile out);

/// The value of each byte of an 8-bit floating-point type.
std::array<float, 256> float8Values(DType type);

} // namespace ql
