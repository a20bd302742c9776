#include "engine/figures/heatmaps.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/figures/scales.h"
#include "engine/figures/type_legend.h"
#include "engine/report/model_facts.h"

#include <cmath>
#include <numbers>

namespace ql {
namespace {

CellState stateOf(const Entry& entry, const Metric& metric) {
    if (isFailure(entry.status))
        return CellState::Failed;
    if (entry.status == Status::Absent)
        return CellState::Absent;
    if (metric.measures == Metric::Measures::Size && entry.storage)
        return CellState::Value;
    if (entry.status == Status::NotComputed)
        return CellState::Pending;
    return entry.status == Status::Ok ? CellState::Value : CellState::Unpaired;
}

ScaleSample sampleOf(const Figure& figure, const Report& report, const FigureOptions& options) {
    ScaleSample sample;
    for (const Panel& panel : figure.panels) {
        const CandidateId candidate = options.candidates[static_cast<size_t>(panel.column)];
        for (const GridCell& cell : panel.grid) {
            if (cell.state == CellState::Value)
                sample.add(cell.value, report.tensors[cell.tensor]->candidates[candidate].storage->quantized);
        }
    }
    return sample;
}

std::vector<double> valuesOf(const std::vector<GridCell>& cells) {
    std::vector<double> values;
    for (const GridCell& cell : cells) {
        if (cell.state == CellState::Value)
            values.push_back(cell.value);
    }
    return values;
}

} // namespace

std::vector<GridCell> cellsOf(const Sheet& sheet, const CellMaker& makeCell) {
    constexpr size_t kTensorsPerTask = 8192;
    size_t tensors = 0;
    for (const std::vector<TensorId>& members : sheet.cells)
        tensors += members.size();
    const size_t tasks = tensors / kTensorsPerTask + 1;
    std::vector<GridCell> cells(sheet.cells.size());
    // Column by column, which is the order in which the tensors lie in memory.
    parallelFor(tasks, [&](size_t task) {
        for (size_t i = task * cells.size() / tasks; i < (task + 1) * cells.size() / tasks; ++i) {
            const size_t index = i % sheet.rowLabels.size() * sheet.columns() + i / sheet.rowLabels.size();
            cells[index] = makeCell(sheet.cells[index]);
        }
    });
    return cells;
}

void addSheetColumn(Figure& figure, const std::vector<Sheet>& sheets, const std::string& model,
                    const CellMaker& makeCell) {
    const int column = figure.columnCount();

    for (int row = 0; const Sheet& sheet : sheets) {
        Panel panel{.row = row++, .column = column, .model = model};
        panel.x = {
            .title = sheet.title, .range = {-0.5, static_cast<double>(sheet.columns()) - 0.5}, .isInteger = true};
        for (const int block : sheet.blocks)
            panel.x.labels.push_back(std::to_string(block));
        panel.x.labels.resize(sheet.columns());
        const bool isExperts = sheet.rows == Sheet::Rows::Experts;
        panel.y = {.title = isExperts ? "Expert" : "",
                   .range = {-0.5, static_cast<double>(sheet.rowLabels.size()) - 0.5},
                   .isInteger = true,
                   .labels = sheet.rowLabels,
                   .needsEveryLabel = !isExperts};
        panel.title = panel.row == 0 ? model : "";
        panel.grid = cellsOf(sheet, makeCell);
        figure.panels.push_back(std::move(panel));
    }
}

GridCell cellOf(const Report& report, std::span<const TensorId> tensors, CandidateId candidate, const Metric& metric) {
    GridCell cell;
    Totals totals;
    // A failure outranks what is unfinished, which outranks any value.
    constexpr std::array kByRank{CellState::Absent, CellState::Unpaired, CellState::Value, CellState::Pending,
                                 CellState::Failed};
    std::pair<ptrdiff_t, double> worst{0, 0};
    for (const TensorId tensor : tensors) {
        const Entry& entry = report.entryOf(tensor, candidate);
        const CellState state = stateOf(entry, metric);
        if (state == CellState::Absent)
            continue;
        if (tensors.size() == 1 || !entry.isTied()) // in a group, it counts where it is stored
            totals.add(entry, metric.measures == Metric::Measures::Codes);
        cell.isOverridden |= !overridingRuleOf(report.candidates[candidate], entry).empty();
        const std::optional<double> own = tensors.size() > 1 ? metric.of(entry) : std::nullopt;
        const std::pair rank(std::ranges::find(kByRank, state) - kByRank.begin(),
                             own ? metric.badness(*own) : -HUGE_VAL);
        if (rank > worst) {
            worst = rank;
            cell.state = state;
            cell.tensor = tensor;
        }
    }
    cell.members = totals.tensors;
    if (cell.members > 0)
        cell.tensorName = report.tensors[cell.tensor]->name;
    if (cell.state != CellState::Value)
        return cell;
    const std::optional<double> value = metric.of(totals);
    cell.value = value.value_or(0);
    if (!value)
        cell.state = CellState::NoData;
    else if (std::isnan(*value))
        cell.state = CellState::NonFinite;
    else if (metric.measures == Metric::Measures::Error && totals.isExact())
        cell.state = CellState::Exact;
    return cell;
}

Figure overviewFigure(const Report& report, const FigureOptions& options) {
    const Metric& metric = *options.metric;
    Figure figure{.name = "overview",
                  .title = concat(metric.title, " by block and layer"),
                  .subtitle = subtitleOf(report, options.candidates),
                  .placeholder = "No tensors to show."};
    const std::vector<Sheet>& sheets = options.sheets(report);
    const ShortLabels labels(report);
    for (const CandidateId candidate : options.candidates) {
        const bool isDifference = report.isDifference() && metric.measures == Metric::Measures::Error;
        addSheetColumn(figure, sheets, concat(labels[candidate], isDifference ? " − " + report.reference->label : ""),
                       [&](std::span<const TensorId> members) { return cellOf(report, members, candidate, metric); });
    }
    figure.scale = colorScaleFor(metric, sampleOf(figure, report, options));
    return figure;
}

Figure storageFigure(const Report& report, const FigureOptions& options) {
    Figure figure{.name = "storage",
                  .title = "Storage type by block and layer",
                  .subtitle = subtitleOf(report, options.candidates),
                  .placeholder = "No tensors to show."};
    const std::vector<Sheet>& sheets = options.sheets(report);
    const ShortLabels labels(report);
    TypeLegend legend;
    for (const CandidateId candidate : options.candidates) {
        addSheetColumn(figure, sheets, labels[candidate], [&](std::span<const TensorId> members) {
            GridCell cell = cellOf(report, members, candidate, metric("bits_per_weight"));
            std::map<std::string_view, const Storage*> formats;
            for (const TensorId tensor : members) {
                if (const auto& storage = report.entryOf(tensor, candidate).storage)
                    formats.emplace(storage->format, &*storage);
            }
            if (formats.empty() && cell.state == CellState::Value) // a CSV may give the size without the type
                cell.state = CellState::NoData;
            if (cell.state == CellState::Failed || formats.empty())
                return cell;
            const Storage& first = *formats.begin()->second;
            cell.state = CellState::Value;
            cell.value = formats.size() > 1 ? legend.mixed()
                                            : legend.add(storageTypeOf(first.format, first.bits, first.groupSize));
            return cell;
        });
    }
    legend.applyTo(figure, "Storage type");
    return figure;
}

Figure differenceFigure(const Report& report, const FigureOptions& options) {
    const Metric& metric = *options.metric;
    const ShortLabels labels(report);
    const std::string name = concat(labels[options.candidates.at(1)], " − ", labels[options.candidates.at(0)]);
    Figure figure{.name = "difference",
                  .title = concat("Difference in ", metric.title),
                  .subtitle = subtitleOf(report, std::span(options.candidates).first(2)),
                  .placeholder = "No tensors to show."};
    addSheetColumn(figure, options.sheets(report), name, [&](std::span<const TensorId> members) {
        const GridCell a = cellOf(report, members, options.candidates[0], metric);
        GridCell b = cellOf(report, members, options.candidates[1], metric);
        const auto hasNumber = [](const GridCell& cell) {
            return cell.state == CellState::Value || cell.state == CellState::Exact;
        };
        b.isOverridden |= a.isOverridden;
        if ((a.state == CellState::Absent) != (b.state == CellState::Absent)) {
            b = a.state == CellState::Absent ? b : a;
            b.state = CellState::Unpaired;
        } else if (!hasNumber(a) || !hasNumber(b)) {
            b.state = std::max(a.state, b.state);
        } else if (a.state == CellState::Exact && b.state == CellState::Exact) {
            b.value = 0;
        } else {
            b.state = CellState::Value;
            b.value -= a.value;
        }
        return b;
    });
    if (figure.panels.empty())
        return figure;
    std::vector<double> differences;
    for (const Panel& panel : figure.panels)
        differences.append_range(valuesOf(panel.grid));
    const std::vector<GridCell> cellsOfFirst =
        cellsOf(options.sheets(report).front(), [&](std::span<const TensorId> members) {
            return cellOf(report, members, options.candidates[0], metric);
        });
    figure.scale = differenceScaleFor(metric, std::move(differences), valuesOf(cellsOfFirst));

    return figure;
}

} // namespace ql
