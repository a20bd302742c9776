#include "engine/analysis/quantiles.h"

#include "engine/analysis/value_scans.h"
#include "engine/core/simd.h"

#include <bit>

namespace ql {

QuantileSelector::QuantileSelector(int64_t count, int passes) : m_count(count), m_passesLeft(passes) {
    for (size_t i = 0; i < kPercentiles.size(); ++i) {
        const auto below = static_cast<uint64_t>(kPercentiles[i] * static_cast<double>(count - 1));
        m_targets[2 * i].rank = below;
        m_targets[2 * i + 1].rank = std::min(below + 1, static_cast<uint64_t>(count - 1));
    }
    startPass();
}

void QuantileSelector::startPass() {
    m_digitBits = static_cast<int>(ceilDiv(m_unknownBits, m_passesLeft));
    m_prefixes.clear();
    for (const Target& target : m_targets) {
        if (tableOf(target.prefix) == m_prefixes.size())
            m_prefixes.push_back(target.prefix);
    }
    m_tables.assign(m_prefixes.size() << m_digitBits, 0);
}

size_t QuantileSelector::tableOf(uint32_t prefix) const {
    return static_cast<size_t>(std::ranges::find(m_prefixes, prefix) - m_prefixes.begin());
}

// The bits of floats without a sign order them as their values do.
void QuantileSelector::add(std::span<const float> values) {
    const int shift = m_unknownBits - m_digitBits;
    const uint32_t mask = (1U << m_digitBits) - 1;
    uint64_t* tables = m_tables.data();
    if (m_unknownBits == 31) {
        for (const float value : values)
            ++tables[std::bit_cast<uint32_t>(value) >> shift & mask];
        return;
    }
    std::array<uint32_t, kMaxRun + kMaxLanes> selected; // NOLINT(*-member-init): filled before it is read
    for (size_t table = 0; table < m_prefixes.size(); ++table, tables += size_t{1} << m_digitBits) {
        const size_t count = selectByPrefix(values, m_unknownBits, m_prefixes[table], selected.data());
        for (const uint32_t bits : std::span(selected).first(count))
            ++tables[bits >> shift & mask];
    }
}

void QuantileSelector::merge(const QuantileSelector& other) {
    std::ranges::transform(m_tables, other.m_tables, m_tables.begin(), std::plus<>());
}

void QuantileSelector::endPass() {
    const uint32_t lastDigit = (1U << m_digitBits) - 1;
    for (Target& target : m_targets) {
        const uint64_t* table = &m_tables[tableOf(target.prefix) << m_digitBits];
        uint32_t digit = 0;
        for (; digit < lastDigit && target.rank >= table[digit]; ++digit)
            target.rank -= table[digit];
        target.prefix = target.prefix << m_digitBits | digit;
    }
    m_unknownBits -= m_digitBits;
    if (--m_passesLeft > 0)
        startPass();
}

Percentiles QuantileSelector::percentiles() const {
    Percentiles result{};
    for (size_t i = 0; i < result.size(); ++i) {
        const double position = kPercentiles[i] * static_cast<double>(m_count - 1);
        const double below = std::bit_cast<float>(m_targets[2 * i].prefix);
        const double above = std::bit_cast<float>(m_targets[2 * i + 1].prefix);
        result[i] = below + (above - below) * (position - static_cast<double>(static_cast<uint64_t>(position)));
    }
    return result;
}

} // namespace ql
