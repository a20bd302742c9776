#pragma once

#include "widgets/plots/colors.h"

class QCPAxis;

namespace ql {

/// Gives a QCustomPlot axis the range, ticks, title and look of a figure's. `hasLabels` is false for an axis that
/// repeats its neighbour's.
void applyAxis(QCPAxis& target, const Axis& axis, const PlotTheme& theme);

} // namespace ql
