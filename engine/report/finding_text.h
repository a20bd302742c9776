#pragma once

#include "engine/report/report.h"

#include <span>

namespace ql {

/// What a finding of this code is about, in a few words. The code itself is for scripts.
std::string_view findingTitle(FindingCode code);
/// "error", "warning" or "note", with "waived" before it if it is.
std::string severityText(const Finding& finding);
/// "error: damaged-file in LABEL".
std::string headingOf(const Report& report, const Finding& finding);
/// "2 errors, 1 waived"; empty if there are none.
std::string countOf(std::span<const Finding> findings);
/// "2 errors, 1 warning", or "No findings" if there are none and every weight was tested.
std::string countFindings(const Report& report);
/// Some finding is an error or a warning.
bool hasFaults(const Report& report);
/// The gravest finding of one candidate; null if it has none.
const Finding* gravestFinding(const Report& report, CandidateId candidate);

} // namespace ql
