#include "engine/analysis/byte_counter.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/analysis/byte_counter.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

alignas(16) constexpr auto kMarks = [] {
    std::array<std::array<uint8_t, 16>, 8> marks{};
    for (size_t pair = 0; pair < marks.size(); ++pair) {
        marks[pair][2 * pair] = 0x01;
        marks[pair][2 * pair + 1] = 0x10;
    }
    return marks;
}();

/// Counts up to 16 levels, two at a time: a table lookup turns one level into 0x01 and the next into 0x10, so that
/// adding a few vectors fills two counters in every byte. Returns how many bytes it took.
size_t countNibbles(const uint8_t* bytes, size_t size, int levels, uint64_t* counts) {
    const Lanes<uint8_t> d;
    const Lanes<uint64_t> dWide;
    constexpr size_t kLanes = hn::MaxLanes(d);
    constexpr size_t kRun = 8 * kLanes;  // at most 15 fit a nibble
    constexpr size_t kBatch = 31 * kRun; // and 255 a byte
    size -= size % kRun;
    for (int level = 0; level < levels; level += 2) {
        const auto table = hn::LoadDup128(d, kMarks[static_cast<size_t>(level / 2)].data());
        auto totals = hn::Zero(dWide); // the even level's in the low half of each lane
        for (size_t batch = 0; batch < size; batch += kBatch) {
            auto even = hn::Zero(d);
            auto odd = hn::Zero(d);
            for (size_t run = batch; run < std::min(size, batch + kBatch); run += kRun) {
                std::array<Vector<uint8_t>, 2> both{hn::Zero(d), hn::Zero(d)};
                QL_UNROLL for (size_t i = 0; i < 8; ++i) both[i % 2] =
                    hn::Add(both[i % 2], hn::TableLookupBytes(table, hn::LoadU(d, bytes + run + i * kLanes)));
                const auto sum = hn::Add(both[0], both[1]);
                even = hn::Add(even, hn::And(sum, hn::Set(d, 0x0F)));
                odd = hn::Add(odd, hn::ShiftRight<4>(sum));
            }
            totals = hn::Add(totals, hn::Add(hn::SumsOf8(even), hn::ShiftLeft<32>(hn::SumsOf8(odd))));
        }
        const uint64_t total = sumOfLanes(dWide, totals);
        counts[level] += total & UINT32_MAX;
        counts[level + 1] += total >> 32;
    }
    return size;
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(countNibbles);

constexpr size_t kTables = 4;
constexpr size_t kPadding = 8; // the tables' counters for one value fall into different cache sets

} // namespace

ByteCounter::ByteCounter(int levels)
    : m_levels(levels), m_tableSize(levels > 0 ? std::max<size_t>(levels, 16) + kPadding : 0),
      m_tables(kTables * m_tableSize) {}

void ByteCounter::add(std::span<const uint8_t> bytes) {
    if (m_levels == 0)
        return;
    uint64_t* tables = m_tables.data();
    const size_t size = m_tableSize;
    size_t i = m_levels <= 16 ? HWY_DYNAMIC_DISPATCH(countNibbles)(bytes.data(), bytes.size(), m_levels, tables) : 0;
    for (; i + 8 <= bytes.size(); i += 8) {
        uint64_t eight = 0;
        std::memcpy(&eight, &bytes[i], sizeof eight);
        QL_UNROLL for (size_t k = 0; k < 8; ++k)++ tables[k % kTables * size + (eight >> (8 * k) & 0xFF)];
    }
    for (; i < bytes.size(); ++i)
        ++tables[bytes[i]];
}

void ByteCounter::merge(const ByteCounter& other) {
    std::ranges::transform(m_tables, other.m_tables, m_tables.begin(), std::plus<>());
}

std::vector<uint64_t> ByteCounter::counts() const {
    std::vector<uint64_t> totals(static_cast<size_t>(m_levels));
    for (size_t level = 0; level < totals.size(); ++level) {
        for (size_t table = 0; table < kTables; ++table)
            totals[level] += m_tables[table * m_tableSize + level];
    }
    return totals;
}

} // namespace ql
#endif
