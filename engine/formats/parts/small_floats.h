#pragma once

#include "engine/containers/dtype.h"

#include <array>

namespace ql {

/// Twice the value of each 4-bit float, which makes them whole numbers.
constexpr std::array<int8_t, 16> kTwiceE2m1{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// The value of each byte of an 8-bit floating-point type.
const std::array<float, 256>& float8Values(DType type);

} // namespace ql
