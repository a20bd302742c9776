#pragma once

#include "engine/report/report.h"

namespace ql {

/// The report that one run would have given, but for its findings. `parts` are named for messages, and may come in any
/// order. Throws Error if one is missing, repeated or of other inputs.
Report mergedReport(std::vector<std::pair<std::string, Report>> parts);

} // namespace ql
