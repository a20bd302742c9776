#pragma once

#include "widgets/plots/colors.h"

#include <qcustomplot.h>

namespace ql {

QCPScatterStyle markerOf(const Series& series, const PlotTheme& theme);
/// Adds the plottables that show one series of `panel`. The plot owns them.
void addSeries(QCPAxisRect& area, const Panel& panel, const Series& series, const PlotTheme& theme);

} // namespace ql
