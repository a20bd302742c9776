#pragma once

#include "engine/report/report.h"

namespace ql {

/// `report` with the findings that follow from it, the gravest first. It needs no weights.
Report withFindings(Report report);

/// "2 errors, 1 warning", or "No findings" if there are none and every weight was tested.
std::string countFindings(const Report& report);

} // namespace ql
