#pragma once

#include "engine/analysis/byte_counter.h"
#include "engine/analysis/quantiles.h"
#include "engine/analysis/value_scans.h"

namespace ql {

/// The histogram of a stream of values, and optionally the percentiles of their magnitudes. The stream, a sample in
/// memory or a whole tensor on disk, is offered once per pass: the first finds the range and the second fills the bins.
/// Copies count parts of a pass, and merge in any order.
class Distribution {
public:
    explicit Distribution(int bins, std::optional<QuantileSelector> quantiles = std::nullopt)
        : m_bins(bins), m_quantiles(std::move(quantiles)) {}

    /// There must be room for one more vector after `values`.
    void add(std::span<const float> values);
    void merge(const Distribution& other);
    void endPass();

    [[nodiscard]] bool isDone() const { return !needsBins() && !needsQuantiles() && m_pass > 0; }
    [[nodiscard]] Histogram histogram() const;
    [[nodiscard]] std::optional<Percentiles> percentiles() const;

private:
    [[nodiscard]] bool needsBins() const { return m_pass == 1 && m_bins > 0 && !m_range.isEmpty(); }
    [[nodiscard]] bool needsQuantiles() const { return m_quantiles && !m_quantiles->isDone(); }

    int m_bins;
    int m_pass = 0;
    ValueRange m_range;
    ByteCounter m_counter;
    std::optional<QuantileSelector> m_quantiles;
};

} // namespace ql
