#pragma once

#include "engine/matrix/matrix.h"

// The pieces in which matrices are decoded, so that a decoder's own buffers stay in the cache.
namespace ql {

constexpr int64_t kMaxTileRows = 32;
constexpr int64_t kTileCols = 256;

/// A stride for rows of `cols` floats: an odd number of cache lines, so that a walk down a column uses every cache set.
constexpr int64_t oddLinesFor(int64_t cols) {
    return (ceilDiv(cols, kMaxLanes) | 1) * kMaxLanes;
}

/// Calls `visit` with each tile of `region`, strip by strip.
template <class Visit>
void forEachTile(const Rect& region, int64_t tileRows, const std::stop_token& stop, const Visit& visit) {
    for (int64_t row = region.row; row < region.endRow(); row += tileRows) {
        throwIfCancelled(stop);
        for (int64_t col = region.col; col < region.endCol(); col += kTileCols)
            visit(Rect{row, col, tileRows, kTileCols}.clippedTo(region));
    }
}

} // namespace ql
