#include "engine/formats/parts/bit_streams.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/formats/parts/bit_streams.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

template <bool kStraddles>
HWY_INLINE void decodeRow(const std::byte* words, int64_t stride, int shift, Vector<uint32_t> mask, const float* scales,
                          const float* zeros, int64_t cols, float* out, uint8_t* codes) {
    const Lanes<float> d;
    const Lanes<uint32_t> dWords;
    for (int64_t col = 0; col < cols; col += hn::MaxLanes(d)) {
        auto field = hn::ShiftRightSame(loadBytes(dWords, words + 4 * col), shift);
        if constexpr (kStraddles)
            field = hn::Or(field, hn::ShiftLeftSame(loadBytes(dWords, words + stride + 4 * col), 32 - shift));
        field = hn::And(field, mask);
        hn::StoreU(hn::U8FromU32(field), hn::Rebind<uint8_t, Lanes<float>>(), codes + col);
        const auto code = hn::ConvertTo(d, hn::BitCast(Lanes<int32_t>(), field));
        hn::StoreU(hn::Mul(hn::Sub(code, hn::LoadU(d, zeros + col)), hn::LoadU(d, scales + col)), d, out + col);
    }
}

// `streams` is a copy so that stores through `codes`, which may alias anything, do not force it to be reloaded.
void decodeColumns(const ColumnStreams streams, Extent extent, Tile out, uint8_t* codes) {
    const auto mask = hn::Set(Lanes<uint32_t>(), (1U << streams.bits) - 1);
    const std::byte* words = streams.words.data;
    constexpr int64_t kPrefetchRows = 16;
    int shift = streams.firstBit;
    for (int64_t row = 0; row < extent.rows; ++row, codes += extent.cols) {
        const float* scales = streams.scales.row(streams.groupOfRow[row]);
        const float* zeros = streams.zeros.row(streams.groupOfRow[row]);
        if (shift + streams.bits <= 32)
            decodeRow<false>(words, streams.words.stride, shift, mask, scales, zeros, extent.cols, out.row(row), codes);
        else
            decodeRow<true>(words, streams.words.stride, shift, mask, scales, zeros, extent.cols, out.row(row), codes);
        shift += streams.bits;
        if (shift >= 32) {
            // Each row of words is in another page, which no processor foresees.
            for (int64_t byte = 0; byte < 4 * extent.cols; byte += 64)
                __builtin_prefetch(words + kPrefetchRows * streams.words.stride + byte);
            shift -= 32;
            words += streams.words.stride;
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(decodeColumns);

int unpackFields(const std::byte* stream, int firstBit, int bits, int64_t count, float offset, float* out) {
    const uint32_t mask = (1U << bits) - 1;
    int allOnes = 0;
    for (int64_t i = 0, bit = firstBit; i < count; ++i, bit += bits) {
        uint16_t pair = 0;
        std::memcpy(&pair, stream + (bit >> 3), sizeof pair);
        const uint32_t field = (uint32_t{pair} >> (bit & 7)) & mask;
        allOnes += field == mask ? 1 : 0;
        out[i] = static_cast<float>(field) + offset;
    }
    return allOnes;
}

void decodeColumnStreams(const ColumnStreams& streams, Extent extent, Tile out, CodeSink& codes) {
    HWY_DYNAMIC_DISPATCH(decodeColumns)(streams, extent, out, codes.next);
    codes.next += extent.area();
}

} // namespace ql
#endif
