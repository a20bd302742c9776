#pragma once

#include "engine/figures/figure.h"

#include <QFontMetrics>
#include <QRect>

// Where the panels of a figure go in the room that it has.
namespace ql {

/// Longer labels of rows are cut.
constexpr int kWidestRowLabel = 250;

struct PanelPlace {
    /// A heatmap's cells; or all of a chart, with its axes.
    QRect rect;
    int titleWidth = 0;
    /// It starts a line of panels, or is a heatmap whose rows are not those of its neighbour to the left.
    bool namesItsRows = true;
};

struct Placement {
    std::vector<PanelPlace> panels;
    /// 0 for charts on one line, which take whatever they get.
    int height = 0;
};

[[nodiscard]] inline int titleHeight(const QFontMetrics& metrics) {
    return metrics.height() + 4;
}

/// Columns of panels wrap where the width runs out, and small heatmaps move beside each other where the height does.
/// The result is higher than `room` if the rows of the heatmaps would otherwise be lower than `leastRowHeight`.
Placement placePanels(const Figure& figure, const QFontMetrics& metrics, QSize room, int leastRowHeight);

} // namespace ql
