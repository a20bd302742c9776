#pragma once

#include "engine/core/memo.h"
#include "engine/figures/figure.h"
#include "engine/figures/sheets.h"

#include <functional>

namespace ql {

/// What some figures of one whole report show.
struct FigureOptions {
    std::vector<CandidateId> candidates; ///< side by side, in this order
    const Metric* metric = &defaultMetric();
    bool withVectors = false;
    Memo<std::vector<Sheet>> layout;

    /// The figures share them.
    [[nodiscard]] const std::vector<Sheet>& sheets(const Report& report) const {
        return layout.get([&] { return layOutSheets(report, candidates, withVectors); });
    }
};

/// Called from several threads.
using CellMaker = std::function<GridCell(std::span<const TensorId>)>;

std::vector<GridCell> cellsOf(const Sheet& sheet, const CellMaker& makeCell);

/// Adds one column of panels, one for each sheet.
void addSheetColumn(Figure& figure, const std::vector<Sheet>& sheets, const std::string& model,
                    const CellMaker& makeCell);

/// The state and value of some tensors taken together.
GridCell cellOf(const Report& report, std::span<const TensorId> tensors, CandidateId candidate, const Metric& metric);

/// A metric by block and kind, on one colour scale for all candidates.
Figure overviewFigure(const Report& report, const FigureOptions& options);
/// The same layout, coloured by how each tensor is stored.
Figure storageFigure(const Report& report, const FigureOptions& options);
/// The second candidate's metric minus the first's.
Figure differenceFigure(const Report& report, const FigureOptions& options);

} // namespace ql
