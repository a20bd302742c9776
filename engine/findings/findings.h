#pragma once

#include "engine/report/report.h"

namespace ql {

/// `report` with the findings that follow from it, the gravest first. It needs no weights.
Report withFindings(Report report);

/// What the findings could not cover, for people.
std::vector<std::string> untested(const Report& report);

/// "2 errors, 1 warning", or "No findings".
std::string countFindings(const std::vector<Finding>& findings);

} // namespace ql
