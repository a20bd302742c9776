#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// One candidate of a report that was read from a file.
struct StoredCandidate {
    ReportPtr report;
    CandidateId index = kFirstCandidate;
    std::filesystem::path path;

    /// A log, a config or the like holds no errors, and so cannot stand beside another.
    [[nodiscard]] bool standsAlone() const { return !report->reference; }
    /// Throws Error if it stands alone.
    void checkJoinable() const;
};

/// Each candidate of a report.
std::vector<StoredCandidate> candidatesOf(const ReportPtr& report, const std::filesystem::path& path);

/// Equal for the same tensor in two reports.
std::string_view joinKeyOf(std::string_view tensorName);

/// Adds it as the last candidate, in the rows that `report` has.
void addCandidate(Report& report, const StoredCandidate& stored);

/// Moves the candidates, so that the one at `order[i]` comes i-th.
Report inOrder(Report report, const std::vector<size_t>& order);

/// A report of these candidates alone, with the rows of all and the reference of the first.
Report joinedReport(const std::vector<StoredCandidate>& candidates);

} // namespace ql
