#pragma once

#include "engine/report/report.h"

namespace ql {

/// What a finding of this code is about, in a few words. The code itself is for scripts.
std::string_view findingTitle(FindingCode code);
/// "2 errors, 1 warning", or "No findings" if there are none and every weight was tested.
std::string countFindings(const Report& report);
/// Some finding is an error or a warning.
bool hasFaults(const Report& report);
/// The gravest finding of one candidate; null if it has none.
const Finding* gravestFinding(const Report& report, CandidateId candidate);

} // namespace ql
