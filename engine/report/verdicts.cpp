#include "engine/report/verdicts.h"

#include "engine/core/text.h"
#include "engine/report/coverage.h"
#include "engine/report/model_facts.h"

namespace ql {

std::vector<ModelVerdict> verdictsOn(const Report& report, Severity failOn) {
    std::vector<ModelVerdict> verdicts;
    for (const CandidateId candidate : report.candidateIds()) {
        const ModelInfo& model = report.candidates[candidate];
        ModelVerdict verdict{.label = model.label,
                             .facts = join(briefFactsOf(model), ", "),
                             .tested = describeTested(report, candidate),
                             .untested = describeUntested(report, candidate)};
        for (const std::optional<CandidateId> owner : {std::optional(candidate), std::optional<CandidateId>()})
            std::ranges::copy_if(report.findings, std::back_inserter(verdict.findings),
                                 [&](const Finding& finding) { return finding.candidate == owner; });
        if (std::ranges::any_of(verdict.findings, [&](const Finding& finding) { return finding.severity <= failOn; }))
            verdict.outcome = ModelVerdict::Outcome::Failed;
        else if (untestedIn(report, candidate).any())
            verdict.outcome = ModelVerdict::Outcome::Incomplete;
        verdicts.push_back(std::move(verdict));
    }
    return verdicts;
}

} // namespace ql
