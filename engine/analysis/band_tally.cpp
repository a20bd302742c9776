#include "engine/analysis/band_tally.h"

#include <cmath>

namespace ql {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Visits a tile with its padding.
template <class Visit>
void forEachValue(Extent extent, const Visit& visit) {
    for (int64_t row = 0; row < roundUp(extent.rows, kRowsAtOnce); ++row) {
        for (int64_t col = 0; col < roundUp(extent.cols, kMaxLanes); ++col)
            visit(row, col);
    }
}

} // namespace

void StoredTally::addCodes(const DecodedTile& tile) {
    if (!tile.codes.empty())
        codes.add(tile.codes);
    doubtfulWeights += tile.doubtfulWeights;
}

void StoredTally::merge(const StoredTally& other) {
    codes.merge(other.codes);
    doubtfulWeights += other.doubtfulWeights;
    nonFiniteValues += other.nonFiniteValues;
}

void LargestErrors::offer(const WeightError& error) {
    const float magnitude = error.magnitude();
    if (magnitude <= m_threshold)
        return;
    m_errors.insert(std::ranges::upper_bound(m_errors, magnitude, std::greater<>(), &WeightError::magnitude), error);
    if (m_errors.size() >= m_limit) {
        m_errors.resize(m_limit);
        m_threshold = m_errors.back().magnitude();
    }
}

void ReferenceBand::add(const DecodedTile& tile, Tile scratch) {
    stored.addCodes(tile);
    m_tile = &tile;
    m_scratch = scratch;
    m_finite.reset();
    if (m_needsEnergy)
        finiteValues();
}

Tile ReferenceBand::finiteValues() {
    if (m_finite)
        return *m_finite;
    const DecodedTile& tile = *m_tile;
    const LineSink sink = energy.sinkAt(tile.rect);
    if (sumValues(tile.values, tile.extent(), sink))
        return m_finite.emplace(tile.values);
    forEachValue(tile.extent(), [&](int64_t row, int64_t col) {
        const float value = tile.values.row(row)[col];
        stored.nonFiniteValues += std::isfinite(value) ? 0 : 1;
        m_scratch.row(row)[col] = std::isfinite(value) ? value : 0;
    });
    sumValues(m_scratch, tile.extent(), sink);
    return m_finite.emplace(m_scratch);
}

void CandidateBand::add(const DecodedTile& tile, ReferenceBand& reference, Tile scratch) {
    const Rect& rect = tile.rect;
    stored.addCodes(tile);
    if (rect.col == 0)
        cells.moveTo(rect.row, energy.columns.data());
    // The error's columns go through the cells of the map, which pass them on.
    const ErrorSink sink{{energy.sinkAt(rect).rows, cells.columns() + rect.col},
                         referenceEnergy.sinkAt(rect),
                         dot.sinkAt(rect),
                         cells.peaks() + rect.col};
    TileSums tileSums;
    Tile values = tile.values;
    Tile finiteReference = reference.values();
    if (!sumErrors(finiteReference, values, tile.extent(), sink, tileSums)) {
        values = scratch;
        finiteReference = reference.finiteValues();
        setAsideNonFinite(tile, reference.values(), finiteReference, values);
        sumErrors(finiteReference, values, tile.extent(), sink, tileSums);
    }
    sums.merge({.count = rect.area(),
                .absError = tileSums.absolute,
                .squaredError = tileSums.squared,
                .signedError = tileSums.signedSum,
                .referenceSquared = tileSums.referenceSquared,
                .candidateSquared = tileSums.candidateSquared,
                .dot = tileSums.dot,
                .maxAbsError = tileSums.peak});
    tiles.push_back({rect, {tileSums.referenceSquared, tileSums.dot, tileSums.squared}});
    if (tileSums.peak > largest.threshold())
        findLargest(rect, finiteReference, values, tileSums);
}

/// Fills `finite` with the candidate, but with no error wherever either side is not finite, and counts those places.
void CandidateBand::setAsideNonFinite(const DecodedTile& tile, Tile reference, Tile finiteReference, Tile finite) {
    forEachValue(tile.extent(), [&](int64_t row, int64_t col) {
        const float r = reference.row(row)[col];
        const float c = tile.values.row(row)[col];
        const bool areFinite = std::isfinite(r) && std::isfinite(c);
        finite.row(row)[col] = areFinite ? c : finiteReference.row(row)[col];
        stored.nonFiniteValues += std::isfinite(c) ? 0 : 1;
        if (areFinite || r == c || (std::isnan(r) && std::isnan(c)))
            return;
        ++sums.nonFiniteErrors;
        cells.peaks()[tile.rect.col + col] = kInfinity;
        largest.offer({tile.rect.row + row, tile.rect.col + col, r, c});
    });
}

void CandidateBand::findLargest(const Rect& rect, Tile reference, Tile candidate, const TileSums& tileSums) {
    for (int64_t col = 0; col < rect.cols; ++col) {
        for (int64_t row = 0; row < rect.rows && tileSums.columnPeaks[static_cast<size_t>(col)] > largest.threshold();
             ++row)
            largest.offer({rect.row + row, rect.col + col, reference.row(row)[col], candidate.row(row)[col]});
    }
}

} // namespace ql
