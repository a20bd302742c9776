#include "engine/analysis/zoom.h"

#include "engine/analysis/energy_tally.h"
#include "engine/analysis/tile_source.h"
#include "engine/analysis/unfolding.h"
#include "engine/analysis/value_scans.h"
#include "engine/core/threads.h"

#include <bit>
#include <cmath>

namespace ql {
namespace {

int64_t cellLength(int64_t length, int64_t maxCells) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(ceilDiv(length, std::max<int64_t>(maxCells, 1)))));
}

CellMap geometryOf(const Rect& wanted, Extent extent, Extent maxCells) {
    const Rect rect = wanted.clippedTo(Rect::covering(extent));
    if (rect.area() == 0)
        return {};
    const Extent cell{cellLength(rect.rows, maxCells.rows), cellLength(rect.cols, maxCells.cols)};
    const int64_t top = rect.row / cell.rows * cell.rows;
    const int64_t left = rect.col / cell.cols * cell.cols;
    CellMap map{
        Rect{top, left, roundUp(rect.endRow(), cell.rows) - top, roundUp(rect.endCol(), cell.cols) - left}.clippedTo(
            Rect::covering(extent)),
        cell,
        {},
        {}};
    map.rms.resize(static_cast<size_t>(map.size().area()));
    map.peak.resize(map.rms.size());
    return map;
}

/// Pools one band, which starts on a row of cells. A strip may span several rows of cells, so that each of those has
/// a tally of its own until the strip is done.
class BandPooler {
public:
    BandPooler(CellMap& map, const Rect& band) : m_map(map), m_band(band) {}

    void addRow(int64_t row, int64_t col, std::span<const float> values) {
        if (m_map.cell == Extent{1, 1}) {
            const auto first = (row - m_map.rect.row) * m_map.rect.cols + (col - m_map.rect.col);
            std::ranges::copy(values, m_map.peak.begin() + first);
            std::ranges::transform(values, m_map.rms.begin() + first, [](float value) { return std::abs(value); });
            return;
        }
        const int64_t top = row - (row - m_band.row) % m_map.cell.rows;
        if (m_open.empty())
            m_firstOpenRow = top;
        const auto index = static_cast<size_t>((top - m_firstOpenRow) / m_map.cell.rows);
        if (index == m_open.size())
            m_open.emplace_back(m_map, Rect{top, m_band.col, m_map.cell.rows, m_band.cols}.clippedTo(m_band));
        poolRow(values, m_open[index].columns() + (col - m_band.col), m_open[index].peaks() + (col - m_band.col));
    }

    void endStrip(int64_t endRow) {
        if (endRow != m_band.endRow() && (endRow - m_band.row) % m_map.cell.rows != 0)
            return;
        for (CellTally& tally : m_open) {
            tally.flush();
            tally.writeTo(m_map);
        }
        m_open.clear();
    }

private:
    CellMap& m_map;
    Rect m_band;
    int64_t m_firstOpenRow = 0;
    std::vector<CellTally> m_open;
};

void turnIntoHarm(std::span<float> errors, const float* curvatures) {
    for (float& error : errors)
        error = *curvatures++ * error * error / 2;
}

void poolBand(const Matrix& values, const Matrix* minus, const Matrix* curvature, const Rect& band, CellMap& map,
              WorkspacePool& pool, const std::stop_token& stop) {
    const WorkspacePool::Lease workspace = pool.borrow();
    TileSource source(values, band, pool.slabBytes(2), *workspace, 1);
    std::optional<TileSource> subtrahend;
    if (minus != nullptr)
        subtrahend.emplace(*minus, band, pool.slabBytes(2), *workspace, 0);
    std::optional<TileSource> weigher;
    if (curvature != nullptr)
        weigher.emplace(*curvature, band, pool.slabBytes(2), *workspace, 2, &workspace->delta);
    BandPooler pooler(map, band);
    forEachTile(band, kMaxTileRows, stop, [&](const Rect& rect) {
        const Tile tile = source.decode(rect, stop).values;
        const Tile other = subtrahend ? subtrahend->decode(rect, stop).values : Tile();
        const Tile curvatures = weigher ? weigher->decode(rect, stop).values : Tile();
        for (int64_t row = 0; row < rect.rows; ++row) {
            const std::span<float> line(tile.row(row), static_cast<size_t>(rect.cols));
            if (subtrahend)
                subtract(line, other.row(row), tile.row(row));
            if (weigher)
                turnIntoHarm(line, curvatures.row(row));
            pooler.addRow(rect.row + row, rect.col, line);
        }
        if (rect.endCol() == band.endCol())
            pooler.endStrip(rect.endRow());
    });
}

} // namespace

CellMap zoom(ZoomSource source, const Rect& rect, Extent maxCells, const std::stop_token& stop) {
    const MatrixPtr values = openUnfolded(*source.values, stop).matrix;
    const MatrixPtr minus = source.minus != nullptr ? openUnfolded(*source.minus, stop).matrix : nullptr;
    CellMap map = geometryOf(rect, values->extent(), maxCells);
    const int64_t bandRows = std::max<int64_t>(1024, map.cell.rows);
    WorkspacePool pool(availableThreads());
    withThreads(availableThreads(), [&] {
        parallelFor(static_cast<size_t>(ceilDiv(map.rect.rows, bandRows)), [&](size_t index) {
            const Rect band{map.rect.row + static_cast<int64_t>(index) * bandRows, map.rect.col, bandRows,
                            map.rect.cols};
            poolBand(*values, minus.get(), source.curvature.get(), band.clippedTo(map.rect), map, pool, stop);
        });
    });
    return map;
}

WeightProbe probeWeight(const Operand& operand, int64_t row, int64_t col, const std::stop_token& stop) {
    const MatrixPtr matrix = openUnfolded(operand, stop).matrix;
    const Rect rect{row, col, 1, 1};
    if (!Rect::covering(matrix->extent()).contains(rect))
        throw Error("the weight is outside the tensor");
    Workspace workspace;
    TileSource source(*matrix, rect, 1 << 20, workspace, 0);
    const DecodedTile tile = source.decode(rect, stop);
    return {*tile.values.data,
            tile.codes.empty() ? std::nullopt : std::optional(tile.codes.front() + operand.scheme().lowestCode),
            matrix->coding(row, col, source.slab())};
}

} // namespace ql
