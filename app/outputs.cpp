#include "app/outputs.h"

#include "engine/core/text.h"
#include "engine/figures/figure_set.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"

namespace ql {

OutputFile plotFile(const Figure& figure, const OutputRequest& request) {
    return {request.plotFolder / concat(figure.name, ".", kPlotFormatNames.at(static_cast<size_t>(request.plotFormat))),
            renderFigure(figure, request.plotFormat), true};
}

std::vector<OutputFile> prepareOutputs(const ReportPtr& report, const OutputRequest& request) {
    namespace fs = std::filesystem;
    std::vector<OutputFile> files;
    const auto add = [&](const fs::path& path, std::function<std::string()> makeBytes, bool isReport = false) {
        if (!path.empty())
            files.push_back({.path = path, .makeBytes = std::move(makeBytes), .isReport = isReport});
    };
    add(request.csv, [report] { return tensorCsv(*report); });
    add(request.summaryCsv, [report] { return summaryCsv(*report); });
    add(request.json, [report] { return reportJson(*report); }, true);

    std::vector<ImageLink> images;
    if (!request.plotFolder.empty()) {
        const std::vector<CandidateId> candidates =
            request.candidates.empty() ? report->candidateIds().toVector() : request.candidates;
        const fs::path linkBase =
            fs::absolute(request.markdown.empty() ? "-" : request.markdown).lexically_normal().parent_path();
        for (const Figure& figure : standardFigures(
                 *report, candidates, request.metric != nullptr ? *request.metric : rankingMetric(*report))) {
            const fs::path path = files.emplace_back(plotFile(figure, request)).path;
            images.push_back(
                {figure.title, fs::absolute(path).lexically_normal().lexically_relative(linkBase).generic_string()});
        }
    }
    add(request.markdown, [report, images] { return markdownSummary(*report, images); });
    return files;
}

} // namespace ql
