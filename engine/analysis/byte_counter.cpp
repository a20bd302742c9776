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

/// Counts up to 16 levels, two at a time: a table lookup turns one level into 0x01 and the next into 0x10, so that
/// adding 15 vectors fills two counters in every byte. Returns how many bytes it took.
size_t countNibbles(const uint8_t* bytes, size_t size, int levels, uint64_t* counts) {
    const Lanes<uint8_t> d;
    const Lanes<uint64_t> dWide;
    constexpr size_t kLanes = hn::MaxLanes(d);
    constexpr size_t kRun = 15 * kLanes;
    size -= size % kLanes;
    for (int level = 0; level < levels; level += 2) {
        alignas(16) std::array<uint8_t, 16> marks{};
        marks[level] = 0x01;
        marks[level + 1] = 0x10;
        const auto table = hn::LoadDup128(d, marks.data());
        auto even = hn::Zero(dWide);
        auto odd = hn::Zero(dWide);
        for (size_t start = 0; start < size; start += kRun) {
            auto both = hn::Zero(d);
            const size_t end = std::min(size, start + kRun);
            QL_UNROLL for (size_t i = start; i < end; i += kLanes) both =
                hn::Add(both, hn::TableLookupBytes(table, hn::LoadU(d, bytes + i)));
            even = hn::Add(even, hn::SumsOf8(hn::And(both, hn::Set(d, 0x0F))));
            odd = hn::Add(odd, hn::SumsOf8(hn::And(both, hn::Set(d, 0xF0))));
        }
        counts[level] += sumOfLanes(dWide, even);
        counts[level + 1] += sumOfLanes(dWide, odd) >> 4;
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
constexpr size_t kTableSize = 256 + 8; // the tables' counters for one value fall into different cache sets

} // namespace

ByteCounter::ByteCounter(int levels) : m_levels(levels), m_tables(levels > 0 ? kTables * kTableSize : 0) {}

void ByteCounter::add(std::span<const uint8_t> bytes) {
    if (m_levels == 0)
        return;
    uint64_t* tables = m_tables.data();
    size_t i = m_levels <= 16 ? HWY_DYNAMIC_DISPATCH(countNibbles)(bytes.data(), bytes.size(), m_levels, tables) : 0;
    for (; i + 8 <= bytes.size(); i += 8) {
        uint64_t eight = 0;
        std::memcpy(&eight, &bytes[i], sizeof eight);
        QL_UNROLL for (size_t k = 0; k < 8; ++k)++ tables[k % kTables * kTableSize + (eight >> (8 * k) & 0xFF)];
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
            totals[level] += m_tables[table * kTableSize + level];
    }
    return totals;
}

} // namespace ql
#endif
