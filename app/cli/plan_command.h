#pragma once

#include "app/cli/arguments.h"
#include "app/cli/output_files.h"

namespace ql {

/// Simulates the first model, and makes the plan that the arguments ask for. `report` measures the candidates against
/// it, and may have none. Throws Error.
CommandOutput runPlan(const Arguments& arguments, const Comparison& comparison, const Report& report);

} // namespace ql
