#include "engine/findings/findings.h"

#include "engine/findings/inspection.h"

#include <utility>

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
        if (!candidate) {
            findFallbacks(model);
            return;
        }
        Cases damage = model.diagnosed(&Diagnosis::isDamage);
        const bool isOtherModel = findWrongReference(model, damage);
        findDamage(model, std::move(damage));
        findMissingTensors(model);
        findDefects(model);
        findFallbacks(model);
        findOutliers(model);
        // These would only say again that it is another model.
        if (!isOtherModel) {
            findWrongShapes(model);
            findAdapterFaults(model);
            findDifferences(model);
        }
    };
    if (report.reference)
        inspect(std::nullopt);
    for (const CandidateId candidate : report.candidateIds())
        inspect(candidate);
    for (Finding& finding : findings) {
        if (std::ranges::contains(report.waived, finding.code))
            finding.waived = std::exchange(finding.severity, Severity::Info);
    }
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    report.findings = std::move(findings);
    return report;
}

} // namespace ql
