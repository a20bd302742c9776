#pragma once

#include "engine/containers/dtype.h"

#include <array>

namespace ql {

/// The value of each byte of an 8-bit floating-point type.
const std::array<float, 256>& float8Values(DType type);

} // namespace ql
