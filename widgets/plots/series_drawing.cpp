#include "widgets/plots/series_drawing.h"

#include <cmath>

namespace ql {
namespace {

/// Where `value` lies on `axis`, in so many equal steps.
size_t stepOn(const Axis& axis, double value, size_t steps) {
    const auto scaled = [&](double own) { return axis.isLog ? std::log(own) : own; };
    const double share = (scaled(value) - scaled(axis.range.low)) / (scaled(axis.range.high) - scaled(axis.range.low));
    return share > 0 ? static_cast<size_t>(std::min(share, 1.0) * static_cast<double>(steps - 1)) : 0;
}

/// Of a great many points, those that another would hide are left out.
std::pair<QVector<double>, QVector<double>> pointsToDraw(const Panel& panel, const Series& series) {
    constexpr size_t kSteps = 150;
    constexpr size_t kFewPoints = 2000;
    const bool isThinned = series.style == Series::Style::Points && series.x.size() > kFewPoints;
    std::vector<bool> isTaken(isThinned ? kSteps * kSteps : 0);
    QVector<double> xs;
    QVector<double> ys;
    for (size_t point = 0; point < series.x.size(); ++point) {
        const double y = panel.shownY(series, point);
        if (isThinned) {
            const size_t place = stepOn(panel.x, series.x[point], kSteps) * kSteps + stepOn(panel.y, y, kSteps);
            if (isTaken[place])
                continue;
            isTaken[place] = true;
        }
        xs.append(series.x[point]);
        ys.append(panel.y.isLog && y <= 0 ? panel.y.range.low / 2 : y);
    }
    return {xs, ys};
}

/// The series has few points, in the order of their x.
void addErrorBars(QCPGraph& graph, const Panel& panel, const Series& series, const QColor& color) {
    QVector<double> down;
    QVector<double> up;
    for (size_t point = 0; point < series.yErrors.size(); ++point) {
        down.append(std::min(series.yErrors[point], panel.shownY(series, point) - panel.y.range.low));
        up.append(series.yErrors[point]);
    }
    auto* bars = new QCPErrorBars(graph.keyAxis(), graph.valueAxis());
    bars->setDataPlottable(&graph);
    bars->setData(down, up);
    bars->setSymbolGap(0);
    bars->setWhiskerWidth(std::ranges::max(series.yErrors) > 0 ? 11 : 0);
    bars->setPen(QPen(color, 1));
}

} // namespace

QCPScatterStyle markerOf(const Series& series, const PlotTheme& theme) {
    constexpr std::array kShapes{QCPScatterStyle::ssCircle, QCPScatterStyle::ssSquare, QCPScatterStyle::ssDiamond,
                                 QCPScatterStyle::ssTriangle, QCPScatterStyle::ssTriangleInverted};
    const QColor color = theme.ink(series.ink);
    const bool isDense = series.style == Series::Style::MarkedLine || series.x.size() > 25;
    const double size = series.ink == Ink::Better ? 10 : 7;
    return {kShapes.at(static_cast<size_t>(series.marker) % kShapes.size()), color, color, isDense ? 4.5 : size};
}

void addSeries(QCPAxisRect& area, const Panel& panel, const Series& series, const PlotTheme& theme) {
    using enum Series::Style;
    const auto [x, y] = pointsToDraw(panel, series);
    QColor color = theme.ink(series.ink);
    if (series.style == Bars) {
        auto* bars = new QCPBars(area.axis(QCPAxis::atBottom), area.axis(QCPAxis::atLeft));
        bars->setBaseValue(panel.y.isLog ? panel.y.range.low / 2 : 0);
        bars->setWidth(x.size() > 32 ? 1 : 0.8);
        bars->setPen(x.size() > 32 ? QPen(color) : QPen(Qt::NoPen));
        bars->setBrush(color);
        bars->setData(x, y, true);
        return;
    }
    QCPGraph* graph = area.parentPlot()->addGraph(area.axis(QCPAxis::atBottom), area.axis(QCPAxis::atLeft));
    graph->setData(x, y, std::ranges::is_sorted(x));
    // Qt strokes lines wider than a pixel many times slower.
    const bool isThin = x.size() > 200 || series.style == Guide || series.ink == Ink::Faint;
    graph->setPen(QPen(color, isThin ? 1 : 1.4, series.style == Guide ? Qt::DashLine : Qt::SolidLine));
    graph->setLineStyle(series.style == Points ? QCPGraph::lsNone : QCPGraph::lsLine);
    if (!series.yErrors.empty())
        addErrorBars(*graph, panel, series, color);
    if (series.style == Staircase || series.style == Area) {
        graph->setLineStyle(QCPGraph::lsStepCenter);
        graph->setAntialiased(false);
        graph->setAntialiasedFill(false);
        graph->setPen(series.style == Area ? QPen(Qt::NoPen) : QPen(color, 1));
        color.setAlphaF(series.style == Area ? 0.45F : 0.1F);
        graph->setBrush(color);
    }
    // Markers that touch would only thicken a line.
    constexpr qsizetype kMostMarkers = 128;
    if (series.style == Points || (series.style == MarkedLine && x.size() <= kMostMarkers))
        graph->setScatterStyle(markerOf(series, theme));
}

} // namespace ql
