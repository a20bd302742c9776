#include "engine/figures/figure_csv.h"

#include "engine/report/export/csv.h"

#include <cmath>

namespace ql {
namespace {

void writeGrids(const Figure& figure, const ColorScale& scale, CsvWriter& csv) {
    csv.row(std::array<std::string_view, 9>{"model", "panel", "row", "column", "tensor", "tensors", "state",
                                            "overridden", scale.title});
    for (const Panel& panel : figure.panels) {
        for (size_t i = 0; i < panel.grid.size(); ++i) {
            const GridCell& cell = panel.grid[i];
            if (cell.state == CellState::Absent)
                continue;
            const size_t columns = panel.x.labels.size();
            csv.text(panel.model)
                .text(panel.x.title)
                .text(panel.y.labels[i / columns])
                .text(panel.x.labels[i % columns]);
            csv.text(cell.tensorName).integer(cell.members).text(cellStateName(cell.state)).flag(cell.isOverridden);
            if (cell.state != CellState::Value && cell.state != CellState::Exact)
                csv.text("");
            else if (scale.kind == ColorScale::Kind::Types)
                csv.text(scale.types.at(static_cast<size_t>(cell.value)).name);
            else
                csv.number(cell.value);
            csv.endRow();
        }
    }
}

void writeMaps(const Figure& figure, const ColorScale& scale, CsvWriter& csv) {
    csv.row(std::array<std::string_view, 6>{"model", "row", "column", "rows", "columns", scale.title});
    for (const Panel& panel : figure.panels) {
        if (panel.maps.empty())
            continue;
        const MapLayer& finest = panel.maps.back();
        const int64_t across = finest.map->size().cols;
        for (int64_t i = 0; const float value : finest.values()) {
            const Rect cell = finest.map->rectOfCell(i / across, i % across);
            csv.text(panel.model)
                .integer(cell.row)
                .integer(cell.col)
                .integer(cell.rows)
                .integer(cell.cols)
                .number(value)
                .endRow();
            ++i;
        }
    }
}

void writeSeries(const Figure& figure, CsvWriter& csv) {
    const Panel& first = figure.panels.front();
    csv.row(std::array<std::string_view, 5>{"model", "series", "point", first.x.title, first.y.title});
    for (const Panel& panel : figure.panels) {
        for (const Series& series : panel.series) {
            for (size_t i = 0; i < series.x.size() && series.style != Series::Style::Guide; ++i) {
                csv.text(panel.model).text(series.name).text(series.pointNames.empty() ? "" : series.pointNames[i]);
                csv.number(series.x[i])
                    .number(std::isnan(series.y[i]) ? std::nullopt : std::optional(series.y[i]))
                    .endRow();
            }
        }
    }
}

} // namespace

std::string figureCsv(const Figure& figure) {
    CsvWriter csv;
    if (figure.panels.empty())
        return {};
    if (!figure.scale)
        writeSeries(figure, csv);
    else if (figure.panels.front().grid.empty())
        writeMaps(figure, *figure.scale, csv);
    else
        writeGrids(figure, *figure.scale, csv);
    return csv.take();
}

} // namespace ql
