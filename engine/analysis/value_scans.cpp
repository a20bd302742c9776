#include "engine/analysis/value_scans.h"

#include <bit>

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/analysis/value_scans.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

constexpr Lanes<float> kFloats;
constexpr Lanes<uint32_t> kWords;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

template <class D>
HWY_INLINE auto lanesWithin(D d, size_t index, size_t size) {
    return hn::FirstN(d, std::min(size - index, kLanes));
}

void widenRangeOn(const float* values, size_t size, ValueRange& range) {
    const auto infinity = hn::Set(kFloats, ValueRange().low);
    auto negatedLow = hn::Set(kFloats, -range.low);
    auto high = hn::Set(kFloats, range.high);
    for (size_t i = 0; i < size; i += kLanes) {
        const auto value = hn::LoadU(kFloats, values + i);
        const auto counts = hn::And(lanesWithin(kFloats, i, size), hn::Lt(hn::Abs(value), infinity));
        negatedLow = hn::Max(negatedLow, hn::IfThenElse(counts, hn::Neg(value), hn::Neg(infinity)));
        high = hn::Max(high, hn::IfThenElse(counts, value, hn::Neg(infinity)));
    }
    range = {-maxOfLanes(kFloats, negatedLow), maxOfLanes(kFloats, high)};
}

void findBinsOn(const float* values, size_t size, ValueRange range, int bins, uint8_t* out) {
    // Halving first keeps the distance between any two floats finite.
    const double halfWidth = 0.5 * range.high - 0.5 * range.low;
    const auto scale = hn::Set(kFloats, halfWidth > 0 ? static_cast<float>(std::min(bins / halfWidth, 1e38)) : 0.0F);
    const auto half = hn::Set(kFloats, 0.5F);
    const auto halfLow = hn::Set(kFloats, 0.5F * range.low);
    const auto last = hn::Set(kFloats, static_cast<float>(bins - 1));
    for (size_t i = 0; i < size; i += kLanes) {
        const auto value = hn::LoadU(kFloats, values + i);
        const auto place = hn::ZeroIfNegative(hn::Min(hn::Mul(hn::MulSub(value, half, halfLow), scale), last));
        const auto bin =
            hn::ConvertTo(Lanes<int32_t>(), hn::IfThenElse(hn::IsFinite(value), place, hn::Set(kFloats, kNoBin)));
        hn::StoreU(hn::U8FromU32(hn::BitCast(kWords, bin)), hn::Rebind<uint8_t, Lanes<float>>(), out + i);
    }
}

void subtractOn(const float* candidate, size_t size, const float* reference, float* out) {
    for (size_t i = 0; i < size; i += kLanes) {
        const auto c = hn::LoadU(kFloats, candidate + i);
        const auto r = hn::LoadU(kFloats, reference + i);
        const auto isSame = hn::Or(hn::Eq(c, r), hn::And(hn::IsNaN(c), hn::IsNaN(r)));
        hn::StoreU(hn::IfThenZeroElse(isSame, hn::Sub(c, r)), kFloats, out + i);
    }
}

size_t selectByPrefixOn(const float* values, size_t size, int shift, uint32_t prefix, uint32_t* out) {
    // Few values are wanted, and Compress is slow on AVX2: so this marks 64 at a time, and copies those one by one.
    size_t selected = 0;
    for (size_t first = 0; first < size; first += 64) {
        const size_t count = std::min<size_t>(size - first, 64);
        uint64_t wanted = 0;
        for (size_t i = 0; i < count; i += kLanes) {
            const auto magnitude = hn::BitCast(kWords, hn::Abs(hn::LoadU(kFloats, values + first + i)));
            std::array<uint8_t, 8> marks{};
            hn::StoreMaskBits(kWords, hn::Eq(hn::ShiftRightSame(magnitude, shift), hn::Set(kWords, prefix)),
                              marks.data());
            wanted |= std::bit_cast<uint64_t>(marks) << i;
        }
        for (wanted &= UINT64_MAX >> (64 - count); wanted != 0; wanted &= wanted - 1)
            out[selected++] =
                std::bit_cast<uint32_t>(values[first + static_cast<size_t>(std::countr_zero(wanted))]) & INT32_MAX;
    }
    return selected;
}

constexpr uint32_t word(auto value) {
    return static_cast<uint32_t>(value);
}

void pickSampleOn(Tile tile, Extent extent, int64_t first, int64_t count, float* out) {
    constexpr uint32_t kRowStep = 0xC13FA9A9;
    constexpr uint32_t kColStep = 0x91E10DA5;
    const auto point = hn::Iota(kWords, word(first));
    auto row = hn::Mul(point, hn::Set(kWords, kRowStep));
    auto col = hn::Mul(point, hn::Set(kWords, kColStep));
    alignas(64) std::array<uint32_t, 256> offsets; // NOLINT(*-member-init): filled before it is read
    for (size_t left = static_cast<size_t>(count); left > 0;) {
        const size_t batch = std::min(left, offsets.size());
        for (size_t i = 0; i < batch; i += kLanes) {
            const auto down = hn::ShiftRight<20>(hn::Mul(hn::ShiftRight<12>(row), hn::Set(kWords, word(extent.rows))));
            const auto across =
                hn::ShiftRight<20>(hn::Mul(hn::ShiftRight<12>(col), hn::Set(kWords, word(extent.cols))));
            hn::Store(hn::Add(hn::Mul(down, hn::Set(kWords, word(tile.stride))), across), kWords, &offsets[i]);
            row = hn::Add(row, hn::Set(kWords, word(kLanes * kRowStep)));
            col = hn::Add(col, hn::Set(kWords, word(kLanes * kColStep)));
        }
        QL_UNROLL for (size_t i = 0; i < batch; ++i) out[i] = tile.data[offsets[i]];
        out += batch;
        left -= batch;
    }
}

void poolRowOn(const float* values, size_t size, double* energy, float* peak) {
    for (size_t i = 0; i < size; i += kLanes)
        hn::StoreU(hn::Max(hn::LoadU(kFloats, peak + i), hn::Abs(hn::LoadU(kFloats, values + i))), kFloats, peak + i);
    const Lanes<double> d;
    for (size_t i = 0; i < size; i += hn::MaxLanes(d)) {
        const auto value = hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, Lanes<double>>(), values + i));
        hn::StoreU(hn::MulAdd(value, value, hn::LoadU(d, energy + i)), d, energy + i);
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(widenRangeOn);
HWY_EXPORT(findBinsOn);
HWY_EXPORT(subtractOn);
HWY_EXPORT(selectByPrefixOn);
HWY_EXPORT(pickSampleOn);
HWY_EXPORT(poolRowOn);

void widenRange(std::span<const float> values, ValueRange& range) {
    HWY_DYNAMIC_DISPATCH(widenRangeOn)(values.data(), values.size(), range);
}

void findBins(std::span<const float> values, ValueRange range, int bins, uint8_t* out) {
    HWY_DYNAMIC_DISPATCH(findBinsOn)(values.data(), values.size(), range, bins, out);
}

void subtract(std::span<const float> candidate, const float* reference, float* out) {
    HWY_DYNAMIC_DISPATCH(subtractOn)(candidate.data(), candidate.size(), reference, out);
}

size_t selectByPrefix(std::span<const float> values, int shift, uint32_t prefix, uint32_t* out) {
    return HWY_DYNAMIC_DISPATCH(selectByPrefixOn)(values.data(), values.size(), shift, prefix, out);
}

void pickSample(Tile tile, Extent extent, int64_t first, int64_t count, float* out) {
    HWY_DYNAMIC_DISPATCH(pickSampleOn)(tile, extent, first, count, out);
}

void poolRow(std::span<const float> values, double* energy, float* peak) {
    HWY_DYNAMIC_DISPATCH(poolRowOn)(values.data(), values.size(), energy, peak);
}

} // namespace ql
#endif
