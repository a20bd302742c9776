#pragma once

#include "engine/analysis/tile_source.h"
#include "engine/pairing/pairing.h"
#include "engine/report/report.h"

// What an adapter changes in one tensor, and how much of that a candidate has.
namespace ql {

/// For DoRA this reads the base once, for its norms. Without a base it is only the low-rank part. Throws Error or
/// Cancelled.
MatrixPtr openDelta(const Operand& adapter, const Operand* base, WorkspacePool& pool, const std::stop_token& stop);

/// `sums` with the adapter's settings.
Delta describeDelta(const Operand& adapter, Delta sums = {});

/// Adds one tile to `sums`. All three are padded with zeros.
void sumDelta(const DecodedTile& delta, Tile reference, Tile candidate, Delta& sums);

} // namespace ql
