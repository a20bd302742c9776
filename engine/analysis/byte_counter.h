#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ql {

/// Counts how often each byte value occurs: codes, or the bins of a histogram.
class ByteCounter {
public:
    /// Bytes must be below `levels`, which is at most 256. With 0 levels nothing is counted.
    explicit ByteCounter(int levels = 0);

    /// Fewer than 2^32 at a time.
    void add(std::span<const uint8_t> bytes);
    void merge(const ByteCounter& other);
    [[nodiscard]] std::vector<uint64_t> counts() const;

private:
    int m_levels;
    size_t m_tableSize;
    /// Several tables, so that a run of equal bytes does not wait on one counter.
    std::vector<uint64_t> m_tables;
};

} // namespace ql
