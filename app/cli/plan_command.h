#pragma once

#include "app/cli/inputs.h"
#include "app/cli/output_files.h"

namespace ql {

/// Simulates the first model, and makes the plan that the arguments ask for. Any others are measured against it. Throws
/// Error.
CommandOutput runPlan(const Arguments& arguments, Inputs& inputs);

} // namespace ql
