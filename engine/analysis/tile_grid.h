#pragma once

#include "engine/analysis/kernel.h"

namespace ql {

/// How a matrix is cut up, and which weights are sampled. It follows from the shape alone, which is what makes results
/// the same whatever the threads and the other candidates.
/// A band of rows is one thread's task. It is walked in strips of one tile's height, left to right.
class TileGrid {
public:
    static constexpr int64_t kSampleSize = 65536;

    explicit TileGrid(Extent extent);

    [[nodiscard]] Extent extent() const { return m_extent; }
    [[nodiscard]] int64_t tileRows() const { return m_tileRows; }
    [[nodiscard]] size_t bandCount() const { return static_cast<size_t>(ceilDiv(m_extent.rows, m_bandRows)); }
    [[nodiscard]] Rect band(size_t index) const;

    [[nodiscard]] int64_t sampleSize() const { return std::min(m_extent.area(), kSampleSize); }
    [[nodiscard]] bool samplesEveryWeight() const { return m_extent.area() <= kSampleSize; }
    /// Copies the sampled weights of one tile to their places in `sample`, which no other tile shares.
    void sample(const Rect& rect, Tile tile, float* sample) const;

private:
    Extent m_extent;
    int64_t m_tileRows;
    int64_t m_bandRows;
};

/// Copies a tile's rows end to end.
void flatten(Tile tile, Extent extent, float* out);

} // namespace ql
