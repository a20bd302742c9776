#pragma once

#include "engine/figures/heatmaps.h"

// Line and point charts of a whole model.
namespace ql {

/// The metric against depth in the main stack: a line per kind, a panel per candidate.
Figure depthFigure(const Report& report, const FigureOptions& options);
/// A point per matrix: the first candidate's metric against the second's.
Figure scatterFigure(const Report& report, const FigureOptions& options);
/// A point per kind and candidate: bits per weight against the metric.
Figure sizeAgainstErrorFigure(const Report& report, const FigureOptions& options);

/// Gives all panels the same axes, which fit their series.
void fitAxesToSeries(Figure& figure);

} // namespace ql
