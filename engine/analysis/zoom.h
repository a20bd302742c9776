#pragma once

#include "engine/pairing/pairing.h"
#include "engine/report/detail.h"

#include <stop_token>

namespace ql {

/// The values of one operand, or its difference from another of the same shape.
struct ZoomSource {
    const Operand* values = nullptr;
    const Operand* minus = nullptr;
    /// With a curvature F for each weight, the map is of harm: ½ F times the square of the difference.
    MatrixPtr curvature;
};

/// Pools `rect` into at most about `maxCells` cells, reading only that part of each matrix. Cells are powers of two on
/// a fixed grid, so that the picture stays still while it is panned. Throws Error or Cancelled.
CellMap zoom(ZoomSource source, const Rect& rect, Extent maxCells, const std::stop_token& stop = {});

/// One weight as one model stores it.
struct WeightProbe {
    float value = 0;
    std::optional<int> code;
    std::optional<Coding> coding;
};

/// Throws Error or Cancelled: the first probe of a layer with folded scales has to find them.
WeightProbe probeWeight(const Operand& operand, int64_t row, int64_t col, const std::stop_token& stop = {});

} // namespace ql
