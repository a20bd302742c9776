#pragma once

#include "engine/report/report.h"

namespace ql {

/// A part without the rows that it did not compute, so that a great many parts fit into memory. The first keeps them
/// for the tensors that no part was to compute.
Report withOwnRowsOnly(Report part);

/// The report that one run would have given, but for its findings. `parts` are named for messages, and may come in any
/// order. Throws Error if one is missing, repeated or of other inputs.
Report mergedReport(std::vector<std::pair<std::string, Report>> parts);

} // namespace ql
