#include "engine/analysis/survey.h"

#include "engine/analysis/band_tally.h"
#include "engine/analysis/tile_grid.h"
#include "engine/matrix/transposed.h"

namespace ql {
namespace {

/// These keep a survey's memory small, however large the tensor.
constexpr int64_t kMostRows = 1 << 20;
constexpr int64_t kMostTiles = 1 << 16;

Extent tileOf(Extent whole) {
    const int64_t tileRows = TileGrid(whole).tileRows();
    const int64_t tiles = ceilDiv(whole.rows, tileRows) * ceilDiv(whole.cols, kTileCols);
    return {tileRows * ceilDiv(tiles, kMostTiles), kTileCols};
}

} // namespace

PartSums sumsOf(std::span<const float> reference, std::span<const float> candidate) {
    PartSums sums;
    for (size_t i = 0; i < reference.size(); ++i)
        sums.add(reference[i], candidate[i]);
    return sums;
}

bool PartSums::isZeroed() const {
    constexpr double kRounding = 1e-9; // both sums add the same squares, but are pooled in another order
    return reference > 0 && dot == 0 && std::abs(error - reference) <= kRounding * reference;
}

PartGrid::PartGrid(Extent extent, Extent part)
    : m_extent(extent), m_part(part), m_across(ceilDiv(extent.cols, part.cols)),
      m_sums(static_cast<size_t>(ceilDiv(extent.rows, part.rows) * m_across)) {}

Rect PartGrid::rectOf(size_t index) const {
    const auto place = static_cast<int64_t>(index);
    return Rect{place / m_across * m_part.rows, place % m_across * m_part.cols, m_part.rows, m_part.cols}.clippedTo(
        Rect::covering(m_extent));
}

PartGrid PartGrid::pooled(Extent part) const {
    PartGrid larger(m_extent, part);
    for (size_t index = 0; index < size(); ++index) {
        const Rect rect = rectOf(index);
        larger.at(rect.row, rect.col).merge(m_sums[index]);
    }
    return larger;
}

PartGrid PartGrid::transposed() const {
    PartGrid swapped({m_extent.cols, m_extent.rows}, {m_part.cols, m_part.rows});
    for (size_t index = 0; index < size(); ++index) {
        const Rect rect = rectOf(index).transposed();
        swapped.at(rect.row, rect.col) = m_sums[index];
    }
    return swapped;
}

Survey::Survey(Extent whole)
    : extent(whole), rows(whole, {ceilDiv(whole.rows, kMostRows), whole.cols}), columns(whole, {whole.rows, 1}),
      tiles(whole, tileOf(whole)) {}

void Survey::merge(const CandidateBand& band) {
    const Rect& rect = band.energy.band;
    for (size_t i = 0; std::cmp_less(i, rect.rows); ++i)
        rows.at(rect.row + static_cast<int64_t>(i), 0)
            .merge({band.referenceEnergy.rows[i], band.dot.rows[i], band.energy.rows[i]});
    for (size_t i = 0; std::cmp_less(i, rect.cols); ++i)
        columns.at(0, static_cast<int64_t>(i))
            .merge({band.referenceEnergy.columns[i], band.dot.columns[i], band.energy.columns[i]});
    for (const auto& [tile, sums] : band.tiles)
        tiles.at(tile.row, tile.col).merge(sums);
    total.merge({band.sums.referenceSquared, band.sums.dot, band.sums.squaredError});
}

Survey Survey::transposed() const {
    Survey swapped = *this;
    swapped.extent = {extent.cols, extent.rows};
    swapped.rows = columns.transposed();
    swapped.columns = rows.transposed();
    swapped.tiles = tiles.transposed();
    for (WeightError& weight : swapped.largestErrors)
        std::swap(weight.row, weight.col);
    return swapped;
}

MatrixPair MatrixPair::transposed() const {
    return {ql::transposed(reference), ql::transposed(candidate)};
}

Survey surveyOf(const MatrixPair& pair, const std::stop_token& stop) {
    constexpr int64_t kSlabBytes = int64_t{8} << 20;
    constexpr int kLargestErrors = 8;
    const TileGrid grid(pair.extent());
    const CellMap oneCell{.rect = Rect::covering(pair.extent()), .cell = pair.extent()};
    Survey survey(pair.extent());
    LargestErrors largest(kLargestErrors);
    Workspace workspace;
    for (size_t index = 0; index < grid.bandCount(); ++index) {
        const Rect band = grid.band(index);
        TileSource references(*pair.reference, band, kSlabBytes, workspace, 0);
        TileSource candidates(*pair.candidate, band, kSlabBytes, workspace, 1);
        ReferenceBand reference(band, 0, false);
        CandidateBand candidate(band, 0, oneCell, kLargestErrors);
        forEachTile(band, grid.tileRows(), stop, [&](const Rect& rect) {
            const DecodedTile original = references.decode(rect, stop);
            reference.add(original, workspace.scratch[0].tile());
            candidate.add(candidates.decode(rect, stop), reference, workspace.scratch[1].tile());
        });
        candidate.finish();
        survey.merge(candidate);
        for (const WeightError& error : candidate.largest.errors())
            largest.offer(error);
    }
    survey.largestErrors = largest.errors();
    return survey;
}

} // namespace ql
