#pragma once

#include "engine/matrix/tiles.h"

#include <array>

// The sums over one tile. Tiles are zero-padded to kRowsAtOnce rows and kMaxLanes columns.
namespace ql {

constexpr int64_t kRowsAtOnce = 4;

/// Where one sum over each row and each column of a tile is added, from its first row and column on. There is room for
/// the padding.
struct LineSink {
    double* rows = nullptr;
    double* columns = nullptr;
};

/// With r the reference, c the candidate and e = c - r.
struct ErrorSink {
    LineSink squaredError;        ///< of e²
    LineSink referenceSquared;    ///< of r²
    LineSink dot;                 ///< of rc
    float* columnPeaks = nullptr; ///< raised to each column's largest |e|
};

/// Sums of e = candidate - reference.
struct TileSums { // NOLINT(*-member-init): columnPeaks is written before it is read, once per tile
    double squared = 0;
    double absolute = 0;
    double signedSum = 0;
    double referenceSquared = 0;
    double candidateSquared = 0;
    double dot = 0;
    double peak = 0;
    std::array<float, kTileCols> columnPeaks;
};

// Both return false, leaving `sink` untouched, if a value is not finite.
bool sumValues(Tile values, Extent extent, const LineSink& squares);
bool sumErrors(Tile reference, Tile candidate, Extent extent, const ErrorSink& sink, TileSums& sums);

} // namespace ql
