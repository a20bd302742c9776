#pragma once

#include "engine/report/report.h"

// What a report's figures and verdicts do not cover.
namespace ql {

/// "Covers 12 of 57 tensors: part 1 of 4"; empty if the report is complete.
std::string describeCoverage(const Report& report);

/// The weights on which there is no verdict, counted in tensors.
struct Untested {
    size_t notComputed = 0;
    size_t unsupported = 0; ///< in the candidate or in the reference
    size_t unread = 0;      ///< because a read failed, or the reference's tensor is damaged
    size_t unopenedFiles = 0;
    bool lacksRows = false;
    /// Candidates whose output error was asked for, and could not be measured.
    size_t unscoredModels = 0;

    [[nodiscard]] bool hasWeights() const {
        return notComputed + unsupported + unread + unopenedFiles > 0 || lacksRows;
    }
    [[nodiscard]] bool any() const { return hasWeights() || unscoredModels > 0; }
};

// Each of these three is about one candidate, or else about all.
Untested untestedIn(const Report& report, std::optional<CandidateId> only = {});
/// The same in words, with the kinds of fault that such a report cannot show.
std::vector<std::string> describeUntested(const Report& report, std::optional<CandidateId> only = {});
/// What was looked at, in any of them.
std::vector<std::string> describeTested(const Report& report, std::optional<CandidateId> only = {});

/// True if it has tensors that were looked at, and not one has a partner in the reference.
bool pairsNothing(const Report& report, CandidateId candidate);

} // namespace ql
