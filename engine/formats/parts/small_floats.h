#pragma once

#include "engine/containers/dtype.h"

#include <array>

namespace ql {

/// Twice the value of each 4-bit float, which makes them whole numbers.
constexpr std::array<int8_t, 16> kTwiceE2m1{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// The layout of an 8-bit floating-point type.
struct Float8 {
    int mantissaBits = 0;
    int bias = 0;
    /// The highest code of a finite, positive number.
    int largest = 0;
    int infinity = -1;
    /// The code of a zero that is none: NaN, or in E8M0 2^-127.
    int oddCode = -1;
    /// False for E8M0, which is all exponent.
    bool isSigned = true;

    static constexpr Float8 of(DType type) {
        switch (type) {
        case DType::F8E4M3Fnuz: return {3, 8, 0x7F, -1, 0x80};
        case DType::F8E5M2: return {2, 15, 0x7B, 0x7C};
        case DType::F8E5M2Fnuz: return {2, 16, 0x7F, -1, 0x80};
        case DType::F8E8M0: return {0, 127, 0xFE, -1, 0, false};
        default: return {3, 7, 0x7E};
        }
    }
};

} // namespace ql
