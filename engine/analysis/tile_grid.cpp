#include "engine/analysis/tile_grid.h"

#include "engine/analysis/value_scans.h"

namespace ql {
namespace {

/// Small tensors get lower tiles, because a cell of the error map cannot be lower than a tile.
int64_t tileRowsFor(Extent extent) {
    return extent.area() < (1 << 19) ? kMaxTileRows / 2 : kMaxTileRows;
}

/// A band is also the longest run that a layout stored by columns can be read in, so it is never low.
int64_t bandRowsFor(Extent extent) {
    constexpr int64_t kLeastWeights = 1 << 22;
    const int64_t least = extent.cols > 16384 ? 512 : extent.cols > 4096 ? 1024 : 2048;
    return std::clamp(roundUp(kLeastWeights / extent.cols, least), least, int64_t{65536});
}

} // namespace

TileGrid::TileGrid(Extent extent)
    : m_extent(extent), m_tileRows(tileRowsFor(extent)), m_bandRows(bandRowsFor(extent)) {}

Rect TileGrid::band(size_t index) const {
    return Rect{static_cast<int64_t>(index) * m_bandRows, 0, m_bandRows, m_extent.cols}.clippedTo(
        Rect::covering(m_extent));
}

void TileGrid::sample(const Rect& rect, Tile tile, float* sample) const {
    const int64_t weightsBefore = rect.row * m_extent.cols + rect.rows * rect.col;
    if (samplesEveryWeight()) {
        flatten(tile, {rect.rows, rect.cols}, sample + weightsBefore);
        return;
    }
    // Each tile gives its share of the sample.
    const int64_t first = weightsBefore * kSampleSize / m_extent.area();
    const int64_t end = (weightsBefore + rect.area()) * kSampleSize / m_extent.area();
    pickSample(tile, {rect.rows, rect.cols}, first, end - first, sample + first);
}

void flatten(Tile tile, Extent extent, float* out) {
    for (int64_t row = 0; row < extent.rows; ++row)
        std::copy_n(tile.row(row), extent.cols, out + row * extent.cols);
}

} // namespace ql
