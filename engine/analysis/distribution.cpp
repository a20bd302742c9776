#include "engine/analysis/distribution.h"

#include "engine/core/simd.h"

namespace ql {

void Distribution::add(std::span<const float> values) {
    std::array<uint8_t, QuantileSelector::kMaxRun + kMaxLanes> bins; // NOLINT(*-member-init): filled before it is read
    while (!values.empty()) {
        const auto run = values.first(std::min(values.size(), QuantileSelector::kMaxRun));
        values = values.subspan(run.size());
        if (m_pass == 0 && m_bins > 0)
            widenRange(run, m_range);
        if (needsBins()) {
            findBins(run, m_range, m_bins, bins.data());
            m_counter.add(std::span(bins).first(run.size()));
        }
        if (m_quantiles && needsQuantiles())
            m_quantiles->add(run);
    }
}

void Distribution::merge(const Distribution& other) {
    m_range = {std::min(m_range.low, other.m_range.low), std::max(m_range.high, other.m_range.high)};
    if (needsBins())
        m_counter.merge(other.m_counter);
    if (m_quantiles && other.m_quantiles && needsQuantiles())
        m_quantiles->merge(*other.m_quantiles);
}

void Distribution::endPass() {
    if (m_quantiles && needsQuantiles())
        m_quantiles->endPass();
    ++m_pass;
    if (needsBins())
        m_counter = ByteCounter(kNoBin + 1);
}

Histogram Distribution::histogram() const {
    if (m_bins == 0 || m_range.isEmpty())
        return {};
    std::vector<uint64_t> counts = m_counter.counts();
    counts.resize(m_range.low == m_range.high ? 1 : static_cast<size_t>(m_bins));
    counts.shrink_to_fit();
    // Adding 0 turns -0 into 0: which of the two is the smaller depends on the order of merging.
    return {m_range.low + 0.0, m_range.high + 0.0, std::move(counts)};
}

std::optional<Percentiles> Distribution::percentiles() const {
    return m_quantiles ? std::optional(m_quantiles->percentiles()) : std::nullopt;
}

} // namespace ql
