#pragma once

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
    /// The candidates to plot, in order; all if empty.
    std::vector<CandidateId> candidates;
};

/// Draws one figure for the folder of plots. It needs a QApplication.
OutputFile plotFile(const Figure& figure, const OutputRequest& request);

/// Draws the plots, which needs a QApplication if there are any. All else is left to the files' makeBytes.
std::vector<OutputFile> prepareOutputs(const ReportPtr& report, const OutputRequest& request);

} // namespace ql
