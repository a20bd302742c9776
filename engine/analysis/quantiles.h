#pragma once

#include "engine/report/report.h"

#include <span>

namespace ql {

/// Finds the exact percentiles of the magnitudes of a stream, in fixed memory: each pass over the stream settles
/// further bits of the values that they lie between. Copies count parts of a pass, and merge in any order.
class QuantileSelector {
public:
    /// The longest run that add() takes.
    static constexpr size_t kMaxRun = 8192;

    /// Fewer passes need larger tables.
    QuantileSelector(int64_t count, int passes);

    void add(std::span<const float> values);
    void merge(const QuantileSelector& other);
    void endPass();

    [[nodiscard]] bool isDone() const { return m_unknownBits == 0; }
    /// Interpolated linearly, as numpy does.
    [[nodiscard]] Percentiles percentiles() const;

private:
    struct Target {
        uint32_t prefix = 0; ///< the bits that are settled
        uint64_t rank = 0;   ///< among the values with that prefix
    };

    void startPass();
    [[nodiscard]] size_t tableOf(uint32_t prefix) const;

    int64_t m_count;
    int m_passesLeft;
    int m_unknownBits = 31;
    int m_digitBits = 0;
    std::array<Target, 2 * kPercentiles.size()> m_targets;
    std::vector<uint32_t> m_prefixes;
    std::vector<uint64_t> m_tables; ///< one per prefix
};

} // namespace ql
