#include "engine/formats/parts/small_floats.h"

#include <cmath>
#include <limits>
#include <stdexcept>

namespace ql {
namespace {

using Table = std::array<float, 256>;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();

Table signedTable(int mantissaBits, int bias, std::initializer_list<std::pair<size_t, float>> specials) {
    Table table{};
    for (size_t code = 0; code < 128; ++code) {
        const int exponent = static_cast<int>(code) >> mantissaBits;
        const int mantissa = static_cast<int>(code) & ((1 << mantissaBits) - 1);
        const int significand = exponent == 0 ? mantissa * 2 : mantissa + (1 << mantissaBits);
        table[code] = std::ldexp(static_cast<float>(significand), exponent - bias - mantissaBits);
        table[code + 128] = -table[code];
    }
    for (const auto& [code, value] : specials)
        table[code] = value;
    return table;
}

Table powersOfTwo() {
    Table table{};
    for (size_t code = 0; code < 255; ++code)
        table[code] = std::ldexp(1.0F, static_cast<int>(code) - 127);
    table[255] = kNan;
    return table;
}

} // namespace

const Table& float8Values(DType type) {
    static const Table e4m3 = signedTable(3, 7, {{0x7F, kNan}, {0xFF, kNan}});
    static const Table e4m3Fnuz = signedTable(3, 8, {{0x80, kNan}});
    static const Table e5m2 = signedTable(2, 15,
                                          {{0x7C, kInfinity},
                                           {0x7D, kNan},
                                           {0x7E, kNan},
                                           {0x7F, kNan},
                                           {0xFC, -kInfinity},
                                           {0xFD, kNan},
                                           {0xFE, kNan},
                                           {0xFF, kNan}});
    static const Table e5m2Fnuz = signedTable(2, 16, {{0x80, kNan}});
    static const Table e8m0 = powersOfTwo();
    switch (type) {
    case DType::F8E4M3: return e4m3;
    case DType::F8E4M3Fnuz: return e4m3Fnuz;
    case DType::F8E5M2: return e5m2;
    case DType::F8E5M2Fnuz: return e5m2Fnuz;
    case DType::F8E8M0: return e8m0;
    default: throw std::logic_error("not an 8-bit float");
    }
}

} // namespace ql
