#pragma once

#include "app/cli/arguments.h"

namespace ql {

/// Checks each model, writes the outputs, and returns the exit status. Throws Error.
int runCheck(const Arguments& arguments);

} // namespace ql
