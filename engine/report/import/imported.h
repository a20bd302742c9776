#pragma once

#include "engine/report/report.h"

namespace ql {

/// Completes a report that an importer has filled: orders and places its tensors, and totals its models.
Report importedReport(Report report, std::vector<TensorRecord> records);

} // namespace ql
