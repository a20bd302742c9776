#include "engine/analysis/tile_source.h"

#include <numeric>

namespace ql {
namespace {

constexpr int64_t kBudgetBytes = int64_t{128} << 20;
constexpr int64_t kLeastSlabBytes = int64_t{1} << 20;
constexpr int64_t kMostSlabBytes = int64_t{16} << 20;
/// Rows that lie end to end in the file are read in pieces that stay in the cache.
constexpr int64_t kRowMajorSlabBytes = int64_t{256} << 10;

Slab& slabOf(Workspace& workspace, size_t slot) {
    while (workspace.slabs.size() <= slot)
        workspace.slabs.push_back(std::make_unique<Slab>());
    return *workspace.slabs[slot];
}

int64_t bytesOf(const std::vector<ByteWindow>& windows) {
    int64_t bytes = 0;
    for (const ByteWindow& window : windows)
        bytes += window.bytes.area();
    return bytes;
}

int64_t slabRowsFor(const Matrix& matrix, const Rect& region, int64_t slabBytes) {
    const int64_t step = std::lcm(kMaxTileRows, matrix.grain().rows);
    std::vector<ByteWindow> windows;
    matrix.appendWindows(region, windows);
    const int64_t regionBytes = std::max<int64_t>(bytesOf(windows), 1);
    // A layout runs down columns if a strip of whole rows is scattered over the file, or drags much else along.
    windows.clear();
    matrix.appendWindows({0, 0, std::min(step, matrix.extent().rows), matrix.extent().cols}, windows);
    const bool runsDownColumns =
        std::ranges::any_of(windows, &ByteWindow::isScattered) || bytesOf(windows) > 16 * kRowMajorSlabBytes;
    const int64_t target = runsDownColumns ? slabBytes : kRowMajorSlabBytes;
    return roundUp(ceilDiv(region.rows, ceilDiv(regionBytes, target)), step);
}

void padWithZeros(Tile tile, Extent extent) {
    const int64_t cols = roundUp(extent.cols, kMaxLanes);
    for (int64_t row = 0; cols != extent.cols && row < extent.rows; ++row)
        std::fill(tile.row(row) + extent.cols, tile.row(row) + cols, 0.0F);
    for (int64_t row = extent.rows; row % kRowsAtOnce != 0; ++row)
        std::fill_n(tile.row(row), cols, 0.0F);
}

} // namespace

int64_t WorkspacePool::slabBytes(size_t matrices) const {
    return std::clamp(kBudgetBytes / m_threads / static_cast<int64_t>(matrices), kLeastSlabBytes, kMostSlabBytes);
}

TileSource::TileSource(const Matrix& matrix, const Rect& region, int64_t slabBytes, Workspace& workspace, size_t slot,
                       Workspace::Target* target)
    : m_matrix(&matrix), m_region(region), m_reader(&workspace.reader), m_slab(&slabOf(workspace, slot)),
      m_target(target != nullptr ? target
               : slot == 0       ? &workspace.reference
                                 : &workspace.candidate),
      m_slabRows(slabRowsFor(matrix, region, slabBytes)), m_loadedEndRow(region.row) {}

DecodedTile TileSource::decode(const Rect& rect, const std::stop_token& stop) {
    if (rect.endRow() > m_loadedEndRow) {
        const Rect rows = Rect{rect.row, m_region.col, m_slabRows, m_region.cols}.clippedTo(m_region);
        m_windows.clear();
        m_matrix->appendWindows(rows, m_windows);
        m_reader->load(m_windows, *m_slab, stop);
        m_loadedEndRow = rows.endRow();
    }
    const Tile tile = m_target->values.tile();
    CodeSink codes{m_target->codes.data()};
    m_matrix->decode(rect, *m_slab, tile, codes);
    padWithZeros(tile, {rect.rows, rect.cols});
    return {rect, tile, {m_target->codes.data(), codes.next}, codes.doubtfulWeights};
}

} // namespace ql
