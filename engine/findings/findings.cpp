#include "engine/findings/findings.h"

#include "engine/findings/inspection.h"
#include "engine/report/coverage.h"

namespace ql {

Report withFindings(Report report) {
    std::vector<Finding> findings;
    const auto inspect = [&](std::optional<CandidateId> candidate) {
        Inspection model(report, candidate, findings);
        findUnusable(model);
        findConfigFaults(model);
        findEarlierQuantization(model);
        findZeroPointFaults(model);
        findOutputFaults(model);
        if (!candidate)
            return;
        Cases damage = model.diagnosed(&Diagnosis::isDamage);
        const bool isOtherModel = findWrongReference(model, damage);
        findDamage(model, std::move(damage));
        findMissingTensors(model);
        findOutliers(model);
        // These would only say again that it is another model.
        if (!isOtherModel) {
            findWrongShapes(model);
            findAdapterFaults(model);
        }
    };
    if (report.reference)
        inspect(std::nullopt);
    for (const CandidateId candidate : report.candidateIds())
        inspect(candidate);
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    report.findings = std::move(findings);
    return report;
}

std::string countFindings(const Report& report) {
    std::vector<std::string> parts;
    for (const auto& [severity, noun] :
         {std::pair{Severity::Error, "error"}, {Severity::Warning, "warning"}, {Severity::Info, "note"}}) {
        if (const auto count = std::ranges::count(report.findings, severity, &Finding::severity); count > 0)
            parts.push_back(counted(static_cast<size_t>(count), noun));
    }
    if (!parts.empty())
        return join(parts, ", ");
    const Untested untested = untestedIn(report);
    if (untested.hasWeights())
        return "No verdict: some weights were not tested";
    return untested.unscoredModels > 0 ? "No verdict: output error was not measured" : "No findings";
}

} // namespace ql
