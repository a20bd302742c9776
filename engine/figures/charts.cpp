#include "engine/figures/charts.h"

#include "engine/core/text.h"
#include "engine/figures/scales.h"
#include "engine/report/model_facts.h"
#include "engine/report/summary.h"

#include <cmath>
#include <map>

namespace ql {
namespace {

Axis axisOf(const Metric& metric, std::string_view model = {}) {
    return {.title = concat(model, model.empty() ? "" : ": ", metric.titleWithUnit()),
            .isLog = metric.scale == Metric::Scale::Log};
}

bool isPlottable(const GridCell& cell) {
    return cell.state == CellState::Value && std::isfinite(cell.value);
}

/// The main stack's cells in each candidate, and the few kinds that get a colour, as more could not be told apart.
class MainStack {
public:
    MainStack(const Report& report, const FigureOptions& options) {
        const std::vector<Sheet>& sheets = options.sheets(report);
        if (sheets.empty() || sheets.front().rows != Sheet::Rows::Kinds)
            return;
        sheet = &sheets.front();
        std::map<std::string, double> worstOfKind;
        for (const CandidateId candidate : options.candidates) {
            const std::vector<GridCell>& own =
                cells.emplace_back(cellsOf(*sheet, [&](std::span<const TensorId> members) {
                    return cellOf(report, members, candidate, *options.metric);
                }));
            for (size_t i = 0; i < own.size(); ++i) {
                if (isPlottable(own[i])) {
                    double& worst =
                        worstOfKind.try_emplace(sheet->rowLabels[i / sheet->columns()], -HUGE_VAL).first->second;
                    worst = std::max(worst, options.metric->badness(own[i].value));
                }
            }
        }
        for (const auto& [kind, worst] : worstOfKind)
            m_colored.push_back(kind);
        std::ranges::stable_sort(m_colored, std::greater(),
                                 [&](const std::string& kind) { return worstOfKind.at(kind); });
        m_colored.resize(std::min(m_colored.size(), kKindInks));
    }

    [[nodiscard]] Series seriesFor(std::string_view kind, Series::Style style) const {
        const auto found = std::ranges::find(m_colored, kind);
        if (found == m_colored.end())
            return {.name = std::string(kind), .style = style, .ink = Ink::Faint, .isInKey = false};
        const auto index = static_cast<size_t>(found - m_colored.begin());
        return {.name = *found, .style = style, .ink = inkOfKind(index), .marker = static_cast<int>(index)};
    }

    const Sheet* sheet = nullptr; ///< null if the model has no repeated blocks
    std::vector<std::vector<GridCell>> cells;

private:
    std::vector<std::string> m_colored;
};

/// Puts the grey series under the coloured ones, and gives them one line in the key.
void groupGreySeries(Panel& panel, Series::Style style) {
    const auto isGrey = [](const Series& series) { return series.ink == Ink::Faint; };
    std::ranges::stable_partition(panel.series, isGrey);
    if (std::ranges::any_of(panel.series, isGrey))
        panel.series.push_back({.name = "other layers", .style = style, .ink = Ink::Faint});
}

/// Drops the panels if none has a point, and otherwise fits the axes.
void finish(Figure& figure, const Metric& yMetric) {
    const bool hasPoints = std::ranges::any_of(figure.panels, [](const Panel& panel) {
        return std::ranges::any_of(panel.series, [](const Series& series) { return !series.x.empty(); });
    });
    if (!hasPoints)
        figure.panels.clear();
    fitAxesToSeries(figure);
    for (Panel& panel : figure.panels)
        panel.y.range = axisRangeFor(yMetric, panel.y.range);
}

bool isFlat(const Panel& panel) {
    return std::ranges::all_of(panel.series, [](const Series& series) {
        return std::ranges::adjacent_find(series.y, std::not_equal_to()) == series.y.end();
    });
}

} // namespace

Figure depthFigure(const Report& report, const FigureOptions& options) {
    const Metric& metric = *options.metric;
    Figure figure{.name = "depth",
                  .title = concat(metric.title, " against depth"),
                  .subtitle = subtitleOf(report, options.candidates),
                  .placeholder = "No block has a value to plot."};
    const MainStack stack(report, options);
    if (stack.sheet == nullptr) {
        figure.placeholder = "This model has no repeated blocks.";
        return figure;
    }
    const Sheet& sheet = *stack.sheet;
    // The panels of many files are too small for markers.
    const Series::Style style = options.candidates.size() > 2 ? Series::Style::Line : Series::Style::MarkedLine;
    const ShortLabels labels(report);
    for (size_t place = 0; place < options.candidates.size(); ++place) {
        const std::string& label = labels[options.candidates[place]];
        Panel panel{.column = figure.columnCount(),
                    .title = options.candidates.size() > 1 ? label : "",
                    .model = label,
                    .x = {.title = sheet.title, .isInteger = true},
                    .y = axisOf(metric)};
        for (size_t row = 0; row < sheet.rowLabels.size(); ++row) {
            Series series = stack.seriesFor(sheet.rowLabels[row], style);
            bool hasValue = false;
            for (size_t column = 0; column < sheet.columns(); ++column) {
                const GridCell& cell = stack.cells[place][row * sheet.columns() + column];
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
        groupGreySeries(panel, Series::Style::Line);
        figure.panels.push_back(std::move(panel));
    }
    finish(figure, metric);
    if (metric.measures == Metric::Measures::Size && !figure.panels.empty() &&
        std::ranges::all_of(figure.panels, isFlat)) {
        figure.panels.clear();
        figure.placeholder = "Every block is stored alike.";
    }
    return figure;
}

Figure scatterFigure(const Report& report, const FigureOptions& options) {
    const Metric& metric = *options.metric;
    Figure figure{.name = "scatter",
                  .title = concat(metric.title, " of each tensor"),
                  .subtitle = subtitleOf(report, std::span(options.candidates).first(2)),
                  .placeholder = "No tensor has a value in both models yet."};
    const MainStack stack(report, options);
    std::map<std::string_view, Series> byKind;
    RangeFinder both(metric.scale == Metric::Scale::Log);
    for (const TensorId tensor : report.tensorIds()) {
        const TensorRecord& record = *report.tensors[tensor];
        const GridCell a = cellOf(report, {&tensor, 1}, options.candidates[0], metric);
        const GridCell b = cellOf(report, {&tensor, 1}, options.candidates[1], metric);
        if (!isPlottable(a) || !isPlottable(b) || !(options.withVectors || record.isMatrix()))
            continue;
        // A tensor that both have merely cast has next to no error, and would squeeze the others into a corner.
        const auto isPlainIn = [&](CandidateId candidate) {
            return report.candidates[candidate].quantized && !record.candidates[candidate].storage->quantized;
        };
        if (!options.withVectors && isPlainIn(options.candidates[0]) && isPlainIn(options.candidates[1]))
            continue;
        Series fresh = stack.seriesFor(record.place.kind, Series::Style::Points);
        const std::string_view kind = fresh.isInKey ? std::string_view(record.place.kind) : "";
        fresh.name = fresh.isInKey ? fresh.name : "other layers";
        Series& series = byKind.try_emplace(kind, std::move(fresh)).first->second;
        series.add(a.value, b.value);
        series.tensors.push_back(tensor);
        series.pointNames.push_back(record.name);
        both.add(a.value);
        both.add(b.value);
    }
    if (byKind.empty())
        return figure;
    const ShortLabels labels(report);
    Panel& panel = figure.panels.emplace_back(
        Panel{.x = axisOf(metric, labels[options.candidates[0]]), .y = axisOf(metric, labels[options.candidates[1]])});
    const Range range = axisRangeFor(metric, both.range(0.06));
    panel.x.range = panel.y.range = range;
    panel.series.push_back({.name = "equal",
                            .style = Series::Style::Guide,
                            .ink = Ink::Neutral,
                            .x = {range.low, range.high},
                            .y = {range.low, range.high}});
    for (auto& [kind, series] : byKind)
        panel.series.push_back(std::move(series));
    groupGreySeries(panel, Series::Style::Points);
    return figure;
}

Figure sizeAgainstErrorFigure(const Report& report, const FigureOptions& options) {
    const Metric& size = metric("bits_per_weight");
    const Metric& error = options.metric->measures == Metric::Measures::Error ? *options.metric : defaultMetric();
    Figure figure{.name = "size-against-error",
                  .title = concat("Size against ", error.title, ", by layer"),
                  .subtitle = subtitleOf(report, options.candidates),
                  .placeholder = "No layer has an error to plot yet."};
    const ShortLabels labels(report);
    // A and B share a panel. More files get one each.
    const bool areMany = options.candidates.size() > 2;
    for (size_t place = 0; const CandidateId candidate : options.candidates) {
        Series points{.name = labels[candidate],
                      .style = Series::Style::Points,
                      .ink = areMany ? Ink::Strong : inkOfSlot(place),
                      .marker = areMany ? 0 : static_cast<int>(place),
                      .isInKey = !areMany,
                      .labels = Series::Labels::WhereThereIsRoom};
        for (const KindTotals& kind : summarize(report, candidate).kinds) {
            const std::optional<double> x = size.of(kind.totals);
            const std::optional<double> y = error.of(kind.totals);
            if (kind.totals.quantizedWeights > 0 && x && y && std::isfinite(*y)) {
                points.add(*x, *y);
                points.pointNames.push_back(kind.name);
            }
        }
        if (place++ == 0 || areMany) {
            figure.panels.push_back({.column = figure.columnCount(),
                                     .title = areMany ? labels[candidate] : "",
                                     .x = axisOf(size),
                                     .y = axisOf(error)});
        }
        figure.panels.back().series.push_back(std::move(points));
    }
    finish(figure, error);
    for (Panel& panel : figure.panels)
        panel.x.range = axisRangeFor(size, panel.x.range);
    return figure;
}

} // namespace ql
