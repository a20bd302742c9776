// Each of ggml's block types, as a function that turns one block into groups of 16 levels with a scale.
// Layouts are those of ggml-common.h; `d` is the block's scale, and `m` its minimum.

#include "engine/formats/parts/ggml_blocks.h"

#include "engine/formats/parts/iq_grids.h"
#include "engine/formats/parts/plain_values.h"
#include "engine/formats/parts/small_floats.h"

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/formats/parts/ggml_blocks.cpp"
#include <hwy/foreach_target.h>

#include "engine/formats/parts/half-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

constexpr hn::FixedTag<uint8_t, kGgmlGroup> kBytes;
using Bytes = hn::Vec<decltype(kBytes)>;
using Block = const uint8_t*;
using Levels = std::array<int8_t, 16>;

template <class T>
HWY_INLINE T scalarAt(const void* bytes) {
    T value{};
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

/// Bits `shift` to `shift + bits - 1` of 16 bytes.
HWY_INLINE Bytes fields(Block bytes, int shift, int bits) {
    const auto shifted = hn::ShiftRightSame(loadBytes(hn::FixedTag<uint16_t, 8>(), bytes), shift);
    return hn::And(hn::BitCast(kBytes, shifted), hn::Set(kBytes, static_cast<uint8_t>((1 << bits) - 1)));
}

/// `low` with `high` put above its `bits` bits.
HWY_INLINE Bytes above(Bytes low, int bits, Bytes high) {
    return hn::Or(low, hn::BitCast(kBytes, hn::ShiftLeftSame(hn::BitCast(hn::FixedTag<uint16_t, 8>(), high), bits)));
}

HWY_INLINE Bytes bytesOf(uint64_t low, uint64_t high) {
    const hn::FixedTag<uint64_t, 2> d;
    return hn::BitCast(kBytes, hn::InterleaveLower(d, hn::Set(d, low), hn::Set(d, high)));
}

/// Lane i is set if bit i is.
HWY_INLINE auto lanesOfBits(uint32_t bits) {
    const Bytes spread = hn::TableLookupBytes(hn::BitCast(kBytes, hn::Set(hn::FixedTag<uint32_t, 4>(), bits)),
                                              bytesOf(0, 0x0101010101010101));
    return hn::TestBit(spread, bytesOf(0x8040201008040201, 0x8040201008040201));
}

HWY_INLINE int nibble(Block bytes, int index) {
    return bytes[index / 2] >> (4 * (index % 2)) & 15;
}

/// Takes a block's groups in order.
struct Writer {
    float* out;
    uint8_t* codes;
    Coding* codings;

    /// scale * level + offset, for signed levels.
    HWY_INLINE void levels(Bytes values, float scale, float offset = 0, int zero = 0) {
        const Lanes<float> d;
        alignas(16) Levels stored;
        hn::Store(values, kBytes, reinterpret_cast<uint8_t*>(stored.data()));
        QL_UNROLL for (size_t i = 0; i < kGgmlGroup; i += hn::MaxLanes(d)) {
            const auto level = hn::ConvertTo(
                d, hn::PromoteTo(Lanes<int32_t>(), hn::Load(hn::Rebind<int8_t, Lanes<float>>(), &stored[i])));
            hn::StoreU(hn::MulAdd(level, hn::Set(d, scale), hn::Set(d, offset)), d, out + i);
        }
        out += kGgmlGroup;
        if (HWY_UNLIKELY(codings != nullptr))
            *codings++ = {scale, static_cast<float>(zero), offset};
    }

    HWY_INLINE void linear(Bytes stored, int zero, float scale, float offset = 0) {
        keep(stored);
        levels(hn::Sub(stored, hn::Set(kBytes, static_cast<uint8_t>(zero))), scale, offset, zero);
    }

    HWY_INLINE void lookedUp(Bytes stored, const Levels& table, float scale) {
        keep(stored);
        levels(hn::TableLookupBytes(loadBytes(kBytes, table.data()), stored), scale);
    }

    /// Lattice points with a sign bit each.
    HWY_INLINE void withSigns(Bytes points, uint32_t signs, float scale) {
        levels(hn::IfThenElse(lanesOfBits(signs), hn::Sub(hn::Zero(kBytes), points), points), scale);
    }

private:
    HWY_INLINE void keep(Bytes stored) {
        hn::StoreU(stored, kBytes, codes);
        codes += kGgmlGroup;
    }
};

/// Q4_0, Q4_1, Q5_0 and Q5_1: d, (m), (fifth bits), nibbles.
template <int kBits, bool kHasMinimum>
HWY_INLINE void legacy(Block block, const int8_t* /*grid*/, Writer& to) {
    Block fifth = block + (kHasMinimum ? 4 : 2);
    const float d = halfAt(block);
    const float m = kHasMinimum ? halfAt(block + 2) : 0;
    QL_UNROLL for (int half = 0; half < 2; ++half) {
        Bytes codes = fields(fifth + (kBits == 5 ? 4 : 0), 4 * half, 4);
        if constexpr (kBits == 5)
            codes = hn::Or(codes,
                           hn::IfThenElseZero(lanesOfBits(scalarAt<uint16_t>(fifth + 2 * half)), hn::Set(kBytes, 16)));
        to.linear(codes, kHasMinimum ? 0 : 1 << (kBits - 1), d, m);
    }
}

/// Q8_0, Q8_1 and Q8_K. Codes count from -128.
template <int kValues, int kStart>
HWY_INLINE void eightBit(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = kValues == 256 ? scalarAt<float>(block) : halfAt(block);
    QL_UNROLL for (int i = 0; i < kValues; i += kGgmlGroup)
        to.linear(hn::Xor(loadBytes(kBytes, block + kStart + i), hn::Set(kBytes, 128)), 128, d);
}

/// Two-bit codes as Q2_K, Q3_K, Q6_K and TQ2_0 lay them out: 32 bytes hold four runs of 32.
HWY_INLINE Bytes twoBitGroup(Block bytes, int group) {
    return fields(bytes + group / 8 * 32 + group % 2 * 16, group % 8 / 2 * 2, 2);
}
HWY_INLINE Bytes oneBitGroup(Block bytes, int group) {
    return fields(bytes + group % 2 * 16, group / 2, 1);
}

HWY_INLINE void q2K(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block + 80);
    const float m = -halfAt(block + 82);
    QL_UNROLL for (int group = 0; group < 16; ++group)
        to.linear(twoBitGroup(block + 16, group), 0, d * static_cast<float>(block[group] & 15),
                  m * static_cast<float>(block[group] >> 4));
}

HWY_INLINE void q3K(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block + 108);
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const int scale =
            (block[96 + group % 8] >> (group / 8 * 4) & 15) | (block[104 + group % 4] >> (group / 4 * 2) & 3) << 4;
        to.linear(above(twoBitGroup(block + 32, group), 2, oneBitGroup(block, group)), 4,
                  d * static_cast<float>(scale - 32));
    }
}

/// Q4_K and Q5_K: eight 6-bit scales and minima in 12 bytes.
template <int kBits>
HWY_INLINE void q45K(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block);
    const float m = -halfAt(block + 2);
    const auto [low, middle, high] = scalarAt<std::array<uint32_t, 3>>(block + 4);
    const uint64_t scales = (low & 0x3F3F3F3F) | uint64_t{(high & 0x0F0F0F0F) | (low >> 2 & 0x30303030)} << 32;
    const uint64_t minima = (middle & 0x3F3F3F3F) | uint64_t{(high >> 4 & 0x0F0F0F0F) | (middle >> 2 & 0x30303030)}
                                                        << 32;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        Bytes codes = fields(block + (kBits == 5 ? 48 : 16) + group / 4 * 32 + group % 2 * 16, group % 4 / 2 * 4, 4);
        if constexpr (kBits == 5)
            codes = above(codes, 4, oneBitGroup(block + 16, group));
        to.linear(codes, 0, d * static_cast<float>(static_cast<uint8_t>(scales >> (group / 2 * 8))),
                  m * static_cast<float>(static_cast<uint8_t>(minima >> (group / 2 * 8))));
    }
}

HWY_INLINE void q6K(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block + 208);
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const Bytes low = fields(block + group / 8 * 64 + group % 4 * 16, group % 8 / 4 * 4, 4);
        to.linear(above(low, 4, twoBitGroup(block + 128, group)), 32,
                  d * static_cast<float>(scalarAt<int8_t>(block + 192 + group)));
    }
}

/// Five base-3 digits to a byte, as a fraction of 256: multiplying by 3^i brings digit i to the top.
HWY_INLINE void tq1(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block + 52);
    std::array<Bytes, 3> bytes{loadBytes(kBytes, block), loadBytes(kBytes, block + 16), loadBytes(kBytes, block + 32)};
    uint64_t tail = 0;
    QL_UNROLL for (int i = 0; i < 8; ++i) tail |= uint64_t{static_cast<uint8_t>(block[48 + i % 4] * (i < 4 ? 1 : 3))}
                                                  << (8 * i);
    Bytes last = bytesOf(tail, tail);
    Bytes ninefold = last;
    QL_UNROLL for (int i = 0; i < 2; ++i) ninefold = hn::Add(ninefold, hn::Add(ninefold, ninefold));
    last = hn::ConcatUpperLower(kBytes, ninefold, last);
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        Bytes& source = group < 10 ? bytes[group % 2] : group < 15 ? bytes[2] : last;
        const Bytes one = hn::Set(kBytes, 1);
        const Bytes digit = hn::Add(hn::Min(hn::SaturatedSub(source, hn::Set(kBytes, 85)), one),
                                    hn::Min(hn::SaturatedSub(source, hn::Set(kBytes, 170)), one));
        to.linear(digit, 1, d);
        source = hn::Add(source, hn::Add(source, source));
    }
}

HWY_INLINE void tq2(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block + 64);
    QL_UNROLL for (int group = 0; group < 16; ++group) to.linear(twoBitGroup(block, group), 1, d);
}

HWY_INLINE void q1(Block block, const int8_t* /*grid*/, Writer& to) {
    static constexpr Levels kSigns{-1, 1};
    const float d = halfAt(block);
    QL_UNROLL for (int group = 0; group < 8; ++group) to.lookedUp(
        hn::IfThenElseZero(lanesOfBits(scalarAt<uint16_t>(block + 2 + 2 * group)), hn::Set(kBytes, 1)), kSigns, d);
}

/// Four codes to a byte, lowest first.
HWY_INLINE void q2(Block block, const int8_t* /*grid*/, Writer& to) {
    const hn::FixedTag<uint32_t, 4> words;
    const float d = halfAt(block);
    QL_UNROLL for (int group = 0; group < 4; ++group) {
        auto spread = hn::PromoteTo(words, loadBytes(hn::FixedTag<uint8_t, 4>(), block + 2 + 4 * group));
        spread = hn::Or(spread, hn::ShiftLeft<12>(spread));
        spread = hn::Or(spread, hn::ShiftLeft<6>(spread));
        to.linear(hn::And(hn::BitCast(kBytes, spread), hn::Set(kBytes, 3)), 1, d);
    }
}

HWY_INLINE void lookedUpNibbles(Block bytes, const Levels& table, float scale, Writer& to) {
    to.lookedUp(fields(bytes, 0, 4), table, scale);
    to.lookedUp(fields(bytes, 4, 4), table, scale);
}

HWY_INLINE void iq4Nl(Block block, const int8_t* /*grid*/, Writer& to) {
    lookedUpNibbles(block + 2, kGgmlNonLinear, halfAt(block), to);
}

HWY_INLINE void iq4Xs(Block block, const int8_t* /*grid*/, Writer& to) {
    const float d = halfAt(block);
    QL_UNROLL for (int run = 0; run < 8; ++run) {
        const int scale = nibble(block + 4, run) | (scalarAt<uint16_t>(block + 2) >> (2 * run) & 3) << 4;
        lookedUpNibbles(block + 8 + 16 * run, kGgmlNonLinear, d * static_cast<float>(scale - 32), to);
    }
}

/// The scale is 2^(e - 127), halved for the table. Unlike E8M0, ggml has no NaN here.
HWY_INLINE void mxfp4(Block block, const int8_t* /*grid*/, Writer& to) {
    const uint32_t e = block[0];
    lookedUpNibbles(block + 1, kTwiceE2m1, std::bit_cast<float>(e < 2 ? 0x00200000U << e : (e - 1) << 23), to);
}

HWY_INLINE void nvfp4(Block block, const int8_t* /*grid*/, Writer& to) {
    static const std::array<float, 256> e4m3 = float8Values(DType::F8E4M3);
    QL_UNROLL for (int group = 0; group < 4; ++group) {
        const auto eight = scalarAt<uint64_t>(block + 4 + 8 * group);
        const int scale = block[group] & 0x7F; // ggml ignores the sign, and reads NaN as 0
        to.lookedUp(hn::And(bytesOf(eight, eight >> 4), hn::Set(kBytes, 15)), kTwiceE2m1,
                    scale == 0x7F ? 0 : e4m3[scale] / 2);
    }
}

/// Two lattice points of 8 values.
HWY_INLINE Bytes points(const int8_t* grid, int first, int second) {
    return bytesOf(scalarAt<uint64_t>(grid + 8 * first), scalarAt<uint64_t>(grid + 8 * second));
}

/// Four of 4 values. Bits 0 to 3 of `ninthBits` extend the indices.
HWY_INLINE Bytes points(const int8_t* grid, Block indices, int ninthBits) {
    std::array<uint64_t, 4> four{};
    QL_UNROLL for (int i = 0; i < 4; ++i) four[i] =
        scalarAt<uint32_t>(grid + 4 * (indices[i] | (ninthBits >> i & 1) << 8));
    return bytesOf(four[0] | four[1] << 32, four[2] | four[3] << 32);
}

/// Seven signs of each point are stored; the eighth makes their number even.
HWY_INLINE uint32_t evenSigns(uint32_t first, uint32_t second) {
    static constexpr auto kEven = [] {
        std::array<uint8_t, 128> table{};
        for (unsigned seven = 0; seven < table.size(); ++seven)
            table[seven] = static_cast<uint8_t>(seven | (std::popcount(seven) & 1) << 7);
        return table;
    }();
    return kEven[first & 127] | kEven[second & 127] << 8;
}

HWY_INLINE float oddScale(float d, uint32_t scale) {
    return d * static_cast<float>(2 * scale + 1);
}

HWY_INLINE void iq2Xxs(Block block, const int8_t* grid, Writer& to) {
    const float d = halfAt(block) / 8;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        Block run = block + 2 + group / 2 * 8;
        const auto word = scalarAt<uint32_t>(run + 4);
        const int half = group % 2;
        to.withSigns(points(grid, run[2 * half], run[2 * half + 1]),
                     evenSigns(word >> (14 * half), word >> (14 * half + 7)), oddScale(d, word >> 28));
    }
}

HWY_INLINE void iq2Xs(Block block, const int8_t* grid, Writer& to) {
    const float d = halfAt(block) / 8;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const auto [first, second] = scalarAt<std::array<uint16_t, 2>>(block + 2 + 4 * group);
        to.withSigns(points(grid, first & 511, second & 511), evenSigns(first >> 9, second >> 9),
                     oddScale(d, nibble(block + 66, group)));
    }
}

HWY_INLINE void iq2S(Block block, const int8_t* grid, Writer& to) {
    const float d = halfAt(block) / 8;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const int high = nibble(block + 66, group);
        to.withSigns(points(grid, block[2 + 2 * group] | (high & 3) << 8, block[3 + 2 * group] | (high >> 2) << 8),
                     scalarAt<uint16_t>(block + 34 + 2 * group), oddScale(d, nibble(block + 74, group)));
    }
}

HWY_INLINE void iq3Xxs(Block block, const int8_t* grid, Writer& to) {
    const float d = halfAt(block) / 4;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const auto word = scalarAt<uint32_t>(block + 66 + group / 2 * 4);
        const int shift = 14 * (group % 2);
        to.withSigns(points(grid, block + 2 + 4 * group, 0), evenSigns(word >> shift, word >> (shift + 7)),
                     oddScale(d, word >> 28));
    }
}

HWY_INLINE void iq3S(Block block, const int8_t* grid, Writer& to) {
    const float d = halfAt(block);
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        to.withSigns(points(grid, block + 2 + 4 * group, nibble(block + 66, group)),
                     scalarAt<uint16_t>(block + 74 + 2 * group), oddScale(d, nibble(block + 106, group / 2)));
    }
}

/// IQ1's points are -1, 0 or 1, each shifted by an eighth. This counts in eighths.
HWY_INLINE Bytes shiftedPoints(Bytes ternary, bool firstIsDown, bool secondIsDown) {
    static constexpr Levels kEighths{-8, 0, 8};
    constexpr uint64_t kUp = 0x0101010101010101;
    const Bytes eighths =
        hn::TableLookupBytes(loadBytes(kBytes, kEighths.data()), hn::Add(ternary, hn::Set(kBytes, 1)));
    return hn::Add(eighths, bytesOf(kUp | -uint64_t{firstIsDown}, kUp | -uint64_t{secondIsDown}));
}

HWY_INLINE void iq1S(Block block, const int8_t* grid, Writer& to) {
    const float d = halfAt(block) / 8;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const auto word = scalarAt<uint16_t>(block + 34 + group / 2 * 2);
        const int high = word >> (6 * (group % 2));
        const Bytes ternary =
            points(grid, block[2 + 2 * group] | (high & 7) << 8, block[3 + 2 * group] | (high >> 3 & 7) << 8);
        to.levels(shiftedPoints(ternary, word >> 15 != 0, word >> 15 != 0), oddScale(d, word >> 12 & 7));
    }
}

HWY_INLINE void iq1M(Block block, const int8_t* grid, Writer& to) {
    const auto scales = scalarAt<std::array<uint16_t, 4>>(block + 48);
    const auto half = static_cast<uint16_t>(scales[0] >> 12 | (scales[1] >> 8 & 0xF0) | (scales[2] >> 4 & 0xF00) |
                                            (scales[3] & 0xF000));
    const float d = halfAt(&half) / 8;
    QL_UNROLL for (int group = 0; group < 16; ++group) {
        const int high = block[32 + group];
        const Bytes ternary =
            points(grid, block[2 * group] | (high & 7) << 8, block[2 * group + 1] | (high >> 4 & 7) << 8);
        to.levels(shiftedPoints(ternary, (high & 8) != 0, (high & 128) != 0),
                  oddScale(d, scales[group / 4] >> (3 * (group % 4)) & 7));
    }
}

template <uint32_t kId, void (*kDecodeBlock)(Block, const int8_t*, Writer&)>
void decodeRows(const BlockRows& blocks) {
    constexpr BlockType kType = *std::ranges::find(kBlockTypes, kId, &BlockType::id);
    constexpr bool kHasGrid = kType.name.starts_with("IQ") && !kType.name.starts_with("IQ4");
    static const int8_t* const grid = kHasGrid ? iqGrid(kType.name == "IQ1_M" ? "IQ1_S" : kType.name).data() : nullptr;
    const BlockRows job = blocks; // stores of codes may alias the original
    Writer writer{nullptr, job.codes, job.codings};
    for (int64_t row = 0; row < job.rows; ++row) {
        writer.out = job.out.row(row);
        for (int64_t i = 0; i < job.blocksPerRow; ++i)
            kDecodeBlock(reinterpret_cast<Block>(job.in.row(row)) + i * kType.bytes, grid, writer);
    }
}

BlockCodec findCodec(const BlockType& type) {
    const auto scheme = [&](int bits, int codeCount, std::vector<int> saturated = {}, std::vector<int> endpoints = {}) {
        return Scheme{.family = std::string(type.name),
                      .layout = Layout::Ggml,
                      .quantized = true,
                      .bits = bits,
                      .blockLength =
                          type.name.starts_with("TQ") || type.name == "Q8_K" || type.values < 256 ? type.values : 32,
                      .codeCount = codeCount,
                      .endpointCodes = std::move(endpoints),
                      .saturatedCodes = std::move(saturated)};
    };
    const std::vector eightBitLimits{0, 1, 255}; // they round to -127 .. 127
    const std::vector fp4Limits{7, 15};
    switch (type.id) {
    case 2: return {scheme(4, 16), decodeRows<2, legacy<4, false>>};
    case 3: return {scheme(4, 16), decodeRows<3, legacy<4, true>>};
    case 6: return {scheme(5, 32), decodeRows<6, legacy<5, false>>};
    case 7: return {scheme(5, 32), decodeRows<7, legacy<5, true>>};
    case 8: return {scheme(8, 256, eightBitLimits), decodeRows<8, eightBit<32, 2>>};
    case 9: return {scheme(8, 256, eightBitLimits), decodeRows<9, eightBit<32, 4>>};
    case 10: return {scheme(2, 4), decodeRows<10, q2K>};
    case 11: return {scheme(3, 8), decodeRows<11, q3K>};
    case 12: return {scheme(4, 16), decodeRows<12, q45K<4>>};
    case 13: return {scheme(5, 32), decodeRows<13, q45K<5>>};
    case 14: return {scheme(6, 64), decodeRows<14, q6K>};
    case 15: return {scheme(8, 256, eightBitLimits), decodeRows<15, eightBit<256, 4>>};
    case 16: return {scheme(2, 0), decodeRows<16, iq2Xxs>};
    case 17: return {scheme(2, 0), decodeRows<17, iq2Xs>};
    case 18: return {scheme(3, 0), decodeRows<18, iq3Xxs>};
    case 19: return {scheme(1, 0), decodeRows<19, iq1S>};
    case 20: return {scheme(4, 16), decodeRows<20, iq4Nl>};
    case 21: return {scheme(3, 0), decodeRows<21, iq3S>};
    case 22: return {scheme(2, 0), decodeRows<22, iq2S>};
    case 23: return {scheme(4, 16), decodeRows<23, iq4Xs>};
    case 29: return {scheme(1, 0), decodeRows<29, iq1M>};
    case 34: return {scheme(2, 3), decodeRows<34, tq1>};
    case 35: return {scheme(2, 4, {0, 2, 3}), decodeRows<35, tq2>};
    case 39: return {scheme(4, 16, fp4Limits, fp4Limits), decodeRows<39, mxfp4>};
    case 40: return {scheme(4, 16, fp4Limits, fp4Limits), decodeRows<40, nvfp4>};
    case 41: return {scheme(1, 2), decodeRows<41, q1>};
    case 42: return {scheme(2, 4), decodeRows<42, q2>};
    default: throw std::logic_error("a block type has no decoder");
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(findCodec);

BlockCodec codecOf(const BlockType& type) {
    return HWY_DYNAMIC_DISPATCH(findCodec)(type);
}

} // namespace ql
#endif
