#pragma once

#include "engine/report/report.h"

namespace ql {

/// `report` with the findings that follow from it, the gravest first. It needs no weights.
Report withFindings(Report report);

} // namespace ql
