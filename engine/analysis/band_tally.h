#pragma once

#include "engine/analysis/byte_counter.h"
#include "engine/analysis/energy_tally.h"
#include "engine/analysis/survey.h"
#include "engine/analysis/tile_source.h"
#include "engine/report/report.h"

// What one band of rows adds up to, for the reference and for each candidate.
namespace ql {

/// What a model's own values and codes show, whichever side it is on.
struct StoredTally {
    explicit StoredTally(int codeCount) : codes(codeCount) {}

    void addCodes(const DecodedTile& tile);
    void merge(const StoredTally& other);

    ByteCounter codes;
    uint64_t doubtfulWeights = 0;
    uint64_t nonFiniteValues = 0;
};

/// Keeps the largest errors. Of equal ones it keeps the first that it saw.
class LargestErrors {
public:
    explicit LargestErrors(int limit) : m_limit(static_cast<size_t>(limit)) {}

    /// Errors up to this are of no interest.
    [[nodiscard]] float threshold() const { return m_threshold; }
    void offer(const WeightError& error);
    [[nodiscard]] const std::vector<WeightError>& errors() const { return m_errors; }

private:
    size_t m_limit;
    float m_threshold = m_limit == 0 ? std::numeric_limits<float>::infinity() : 0;
    std::vector<WeightError> m_errors;
};

class ReferenceBand {
public:
    /// Without `needsEnergy`, the candidates' sums are all that looks at a sound tile.
    ReferenceBand(const Rect& band, int codeCount, bool needsEnergy)
        : stored(codeCount), energy(band), m_needsEnergy(needsEnergy) {}

    /// `tile` and `scratch` must last until the next call.
    void add(const DecodedTile& tile, Tile scratch);
    [[nodiscard]] Tile values() const { return m_tile->values; }
    /// The same or, if some values are not finite, a copy with zeros.
    Tile finiteValues();

    StoredTally stored;
    BandEnergy energy;

private:
    bool m_needsEnergy;
    const DecodedTile* m_tile = nullptr;
    Tile m_scratch;
    std::optional<Tile> m_finite;
};

class CandidateBand {
public:
    CandidateBand(const Rect& band, int codeCount, const CellMap& map, int largestErrors)
        : stored(codeCount), energy(band), referenceEnergy(band), dot(band), cells(map, band), largest(largestErrors) {}

    void add(const DecodedTile& tile, ReferenceBand& reference, Tile scratch);
    void finish() { cells.flush(energy.columns.data()); }

    StoredTally stored;
    BandEnergy energy; ///< of the error
    BandEnergy referenceEnergy;
    BandEnergy dot;
    std::vector<std::pair<Rect, PartSums>> tiles;
    CellTally cells;
    LargestErrors largest;
    Sums sums;

private:
    void setAsideNonFinite(const DecodedTile& tile, Tile reference, Tile finiteReference, Tile finite);
    void findLargest(const Rect& rect, Tile reference, Tile candidate, const TileSums& tileSums);
};

} // namespace ql
