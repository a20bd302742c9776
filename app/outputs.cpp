#include "app/outputs.h"

#include "engine/core/text.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/model_card.h"
#include "engine/report/export/tables.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

fs::path pathOf(const Figure& figure, const OutputRequest& request) {
    return request.plotFolder / concat(figure.name, ".", kPlotFormatNames.at(static_cast<size_t>(request.plotFormat)));
}

std::vector<ImageLink> linksTo(std::span<const StandardFigure> figures, const OutputRequest& request) {
    const fs::path cardFolder =
        fs::absolute(request.markdown.empty() ? "-" : request.markdown).lexically_normal().parent_path();
    std::vector<ImageLink> links;
    for (const auto& [figure, onCard] : figures) {
        const fs::path path = fs::absolute(pathOf(figure, request)).lexically_normal().lexically_relative(cardFolder);
        if (onCard != StandardFigure::OnCard::No)
            links.push_back({figure.title, path.generic_string(), onCard == StandardFigure::OnCard::Main});
    }
    return links;
}

} // namespace

OutputFile plotFile(Figure figure, const OutputRequest& request) {
    fs::path path = pathOf(figure, request);
    return {std::move(path), renderFigure(std::move(figure), request.plotFormat), true};
}

std::vector<StandardFigure> figuresFor(const Report& report, const OutputRequest& request,
                                       const Comparison* comparison) {
    if (request.plotFolder.empty())
        return {};
    std::vector<CandidateId> compared = request.compared.empty() ? report.candidateIds().toVector() : request.compared;
    compared.resize(std::min<size_t>(compared.size(), 2));
    return standardFigures(report, request.metric != nullptr ? *request.metric : rankingMetric(report), compared,
                           comparison != nullptr ? readWorstMap(report, compared.front(), *comparison) : nullptr);
}

std::vector<OutputFile> textFiles(const ReportPtr& report, const OutputRequest& request,
                                  std::span<const StandardFigure> figures) {
    std::vector<OutputFile> files;
    const auto add = [&](const fs::path& path, std::function<std::string()> makeBytes, bool isReport = false) {
        if (!path.empty())
            files.push_back({.path = path, .makeBytes = std::move(makeBytes), .isReport = isReport});
    };
    add(request.csv, [report] { return tensorCsv(*report); });
    add(request.summaryCsv, [report] { return summaryCsv(*report); });
    add(request.json, [report] { return reportJson(*report); }, true);
    add(request.markdown, [report, images = linksTo(figures, request)] { return modelCard(*report, images); });
    return files;
}

} // namespace ql
