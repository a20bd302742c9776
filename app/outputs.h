#pragma once

#include "engine/figures/figure_set.h"
#include "engine/run/output.h"
#include "widgets/plots/figure_export.h"

namespace ql {

/// The files to make from a report. The command line and the window's Export menu both fill this in.
struct OutputRequest {
    std::filesystem::path csv;
    std::filesystem::path summaryCsv;
    std::filesystem::path json;
    std::filesystem::path markdown;
    std::filesystem::path plotFolder;
    PlotFormat plotFormat = PlotFormat::Png;
    /// Null for the report's rankingMetric().
    const Metric* metric = nullptr;
    /// For the plots of one or two candidates; empty for the first two.
    std::vector<CandidateId> compared;
    /// Only `check` writes this, and its `markdown` is no model card.
    std::filesystem::path findings;

    bool operator==(const OutputRequest&) const = default;
};

/// Draws one figure for the folder of plots. It needs a QApplication.
OutputFile plotFile(Figure figure, const OutputRequest& request);

/// The figures that `request` asks for, on any thread. `comparison` may be null; with it, a map is read in full detail.
std::vector<StandardFigure> figuresFor(const Report& report, const OutputRequest& request,
                                       const Comparison* comparison);
/// All files but the plots, of which the model card links `figures`. The work is left to their makeBytes.
std::vector<OutputFile> textFiles(const ReportPtr& report, const OutputRequest& request,
                                  std::span<const StandardFigure> figures = {});

} // namespace ql
