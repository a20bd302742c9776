#pragma once

#include "engine/figures/heatmaps.h"

// Line and point charts of a whole model.
namespace ql {

/// The metric against depth in the main stack: a line per kind, a panel per candidate. The four kinds that reach the
/// worst values have colours, and the others are grey.
Figure depthFigure(const Report& report, const FigureOptions& options);
/// A point per matrix: the first candidate's metric against the second's.
Figure scatterFigure(const Report& report, const FigureOptions& options);
/// A labelled point per quantized kind and candidate: bits per weight against the metric.
Figure sizeAgainstErrorFigure(const Report& report, const FigureOptions& options);

} // namespace ql
