#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// One candidate of a report that was read from a file.
struct StoredCandidate {
    ReportPtr report;
    size_t index = 0;
    std::filesystem::path path;

    /// Throws Error if writing to `output` would replace the file.
    void refuseAsOutput(const std::filesystem::path& output) const;
};

/// Each candidate of a report. Throws Error if it holds no errors, and so cannot stand beside another.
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
