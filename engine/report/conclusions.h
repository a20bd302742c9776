#pragma once

#include "engine/report/report.h"

// What a report says of one model, in the sentences that the window's Summary and `inspect` lead with.
namespace ql {

struct Conclusion {
    /// Absent unless it is a finding.
    std::optional<Severity> severity;
    std::string headline;
    std::string detail;
    /// Where to look first.
    std::optional<CandidateId> candidate;
    std::optional<TensorId> tensor;

    bool operator==(const Conclusion&) const = default;
};

Conclusion conclusionOf(const Report& report, const Finding& finding);
/// What stands out in a model without being a fault: layers that degrade, an adapter's fate, where the bits went, and
/// what a config's rules come to.
std::vector<Conclusion> observationsOn(const Report& report, CandidateId candidate);
/// All of it for one model: its errors and warnings or the verdict that it has none, what stands out, and its notes.
std::vector<Conclusion> conclusionsOn(const Report& report, CandidateId candidate);
/// For a report without errors and warnings: that nothing wrong was found, and what was not tested.
Conclusion cleanVerdictOn(const Report& report);

} // namespace ql
