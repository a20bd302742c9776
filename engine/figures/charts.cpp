#include "engine/figures/charts.h"

#include "engine/core/text.h"
#include "engine/report/summary.h"

#include <cmath>
#include <set>

namespace ql {
namespace {

Axis axisOf(const Metric& metric, std::string_view model = {}) {
    return {.title = concat(model, model.empty() ? "" : ": ", metric.titleWithUnit()),
            .isLog = metric.scale == Metric::Scale::Log};
}

/// One colour per kind, the same in every chart: the main stack's rows, of which the quantized ones choose first.
class KindColors {
public:
    KindColors(const Report& report, const std::vector<Sheet>& sheets) {
        if (sheets.empty() || sheets.front().rows != Sheet::Rows::Kinds)
            return;
        const Sheet& sheet = sheets.front();
        std::set<std::string_view> quantized;
        const auto isQuantized = [&](TensorId tensor) {
            return std::ranges::any_of(report.tensors[tensor]->candidates,
                                       [](const Entry& entry) { return entry.storage && entry.storage->quantized; });
        };
        for (size_t cell = 0; cell < sheet.cells.size(); ++cell) {
            if (std::ranges::any_of(sheet.cells[cell], isQuantized))
                quantized.insert(sheet.rowLabels[cell / sheet.columns()]);
        }
        m_kinds = sheets.front().rowLabels;
        std::ranges::stable_partition(m_kinds, [&](const std::string& kind) { return quantized.contains(kind); });
    }

    /// Kinds of other stacks and tensors outside the blocks share one neutral series.
    [[nodiscard]] Series seriesFor(std::string_view kind, Series::Style style) const {
        const auto found = std::ranges::find(m_kinds, kind);
        if (found == m_kinds.end())
            return {.name = "other", .style = style, .color = Series::kNeutral};
        const auto index = static_cast<int>(found - m_kinds.begin());
        return {.name = *found, .style = style, .color = index, .marker = index};
    }

private:
    std::vector<std::string> m_kinds;
};

bool isPlottable(const GridCell& cell) {
    return cell.state == CellState::Value && std::isfinite(cell.value);
}

void dropIfEmpty(Figure& figure) {
    const bool hasPoints = std::ranges::any_of(figure.panels, [](const Panel& panel) {
        return std::ranges::any_of(panel.series, [](const Series& series) { return !series.x.empty(); });
    });
    if (!hasPoints)
        figure.panels.clear();
}

} // namespace

void fitAxesToSeries(Figure& figure) {
    if (figure.panels.empty())
        return;
    RangeFinder x(figure.panels.front().x.isLog);
    RangeFinder y(figure.panels.front().y.isLog);
    for (const Panel& panel : figure.panels) {
        for (const Series& series : panel.series) {
            std::ranges::for_each(series.x, [&](double value) { x.add(value); });
            std::ranges::for_each(series.y, [&](double value) { y.add(value); });
        }
    }
    for (Panel& panel : figure.panels) {
        panel.x.range = x.range(0.04);
        panel.y.range = y.range(0.08);
    }
}

Figure depthFigure(const Report& report, const FigureOptions& options) {
    const Metric& metric = *options.metric;
    Figure figure{.name = "depth",
                  .title = concat(metric.title, " against depth"),
                  .subtitle = subtitleOf(report, options.candidates),
                  .placeholder = "No block has a value to plot yet."};
    const std::vector<Sheet>& sheets = options.sheets(report);
    if (sheets.empty() || sheets.front().rows != Sheet::Rows::Kinds) {
        figure.placeholder = "This model has no repeated blocks.";
        return figure;
    }
    const Sheet& sheet = sheets.front();
    const KindColors colors(report, sheets);
    for (const CandidateId candidate : options.candidates) {
        const std::string& label = report.candidates[candidate].label;
        Panel panel{.column = figure.columnCount(),
                    .title = options.candidates.size() > 1 ? label : "",
                    .model = label,
                    .x = {.title = "Block", .isInteger = true},
                    .y = axisOf(metric)};
        const std::vector<GridCell> cells = cellsOf(
            sheet, [&](std::span<const TensorId> members) { return cellOf(report, members, candidate, metric); });
        for (size_t row = 0; row < sheet.rowLabels.size(); ++row) {
            Series series = colors.seriesFor(sheet.rowLabels[row], Series::Style::MarkedLine);
            bool hasValue = false;
            for (size_t column = 0; column < sheet.columns(); ++column) {
                const GridCell& cell = cells[row * sheet.columns() + column];
                if (cell.state == CellState::Absent)
                    continue;
                hasValue |= isPlottable(cell);
                series.add(sheet.blocks[column], isPlottable(cell) ? cell.value : std::nan(""));
                series.tensors.push_back(cell.tensor);
                series.pointNames.push_back(cell.members == 1 ? cell.tensorName : counted(cell.members, "tensor"));
            }
            if (hasValue)
                panel.series.push_back(std::move(series));
        }
        figure.panels.push_back(std::move(panel));
    }
    dropIfEmpty(figure);
    fitAxesToSeries(figure);
    return figure;
}

Figure scatterFigure(const Report& report, const FigureOptions& options) {
    const Metric& metric = *options.metric;
    const std::string& first = report.candidates[options.candidates.at(0)].label;
    const std::string& second = report.candidates[options.candidates.at(1)].label;
    Figure figure{.name = "scatter",
                  .title = concat(metric.title, " of each tensor"),
                  .subtitle = subtitleOf(report, std::span(options.candidates).first(2)),
                  .placeholder = "No tensor has a value in both models yet."};
    const KindColors colors(report, options.sheets(report));
    std::map<int, Series> byColor;
    RangeFinder both(metric.scale == Metric::Scale::Log);
    for (const TensorId tensor : report.tensorIds()) {
        const TensorRecord& record = *report.tensors[tensor];
        const GridCell a = cellOf(report, {&tensor, 1}, options.candidates[0], metric);
        const GridCell b = cellOf(report, {&tensor, 1}, options.candidates[1], metric);
        if (!isPlottable(a) || !isPlottable(b) || !(options.withVectors || record.isMatrix()))
            continue;
        Series fresh = colors.seriesFor(record.place.kind, Series::Style::Points);
        Series& series = byColor.try_emplace(fresh.color, std::move(fresh)).first->second;
        series.add(a.value, b.value);
        series.tensors.push_back(tensor);
        series.pointNames.push_back(record.name);
        both.add(a.value);
        both.add(b.value);
    }
    if (byColor.empty())
        return figure;
    Panel& panel = figure.panels.emplace_back(Panel{.x = axisOf(metric, first), .y = axisOf(metric, second)});
    const Range range = both.range(0.06);
    panel.x.range = panel.y.range = range;
    panel.series.push_back({.name = "equal",
                            .style = Series::Style::Guide,
                            .color = Series::kNeutral,
                            .x = {range.low, range.high},
                            .y = {range.low, range.high}});
    for (auto& [color, series] : byColor)
        panel.series.push_back(std::move(series));
    return figure;
}

Figure sizeAgainstErrorFigure(const Report& report, const FigureOptions& options) {
    const Metric& size = metric("bits_per_weight");
    const Metric& error = options.metric->measures == Metric::Measures::Error ? *options.metric : defaultMetric();
    Figure figure{.name = "size-against-error",
                  .title = concat("Size against ", error.title, ", by kind"),
                  .subtitle = subtitleOf(report, options.candidates),
                  .placeholder = "No kind has an error to plot yet."};
    const KindColors colors(report, options.sheets(report));
    Panel& panel = figure.panels.emplace_back(Panel{.x = axisOf(size), .y = axisOf(error)});
    std::map<std::string, Series> links;
    std::vector<Series> points;
    for (int marker = 0; const CandidateId candidate : options.candidates) {
        const std::string& label = report.candidates[candidate].label;
        for (const KindTotals& kind : summarize(report, candidate).kinds) {
            const auto x = size.of(kind.totals);
            const auto y = error.of(kind.totals);
            if (kind.totals.quantizedWeights == 0 || !x || !y || !std::isfinite(*y))
                continue;
            Series& point = points.emplace_back(colors.seriesFor(kind.name, Series::Style::Points));
            point.name = label;
            point.marker = marker;
            point.isInKey = false;
            point.pointNames = {kind.name};
            point.add(*x, *y);
            links.try_emplace(kind.name, colors.seriesFor(kind.name, Series::Style::Guide)).first->second.add(*x, *y);
        }
        points.push_back(
            {.name = label, .style = Series::Style::Points, .color = Series::kNeutral, .marker = marker++});
    }
    for (auto& [kind, link] : links)
        panel.series.push_back(std::move(link));
    std::ranges::stable_sort(panel.series, {}, &Series::color);
    std::ranges::move(points, std::back_inserter(panel.series));
    dropIfEmpty(figure);
    fitAxesToSeries(figure);
    return figure;
}

} // namespace ql
