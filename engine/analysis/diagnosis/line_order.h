#pragma once

#include "engine/analysis/diagnosis/trial.h"

namespace ql {

/// Tests whether the lines of the trial's axis are the reference's in another order, and names that order. Throws Error
/// or Cancelled.
std::optional<Cause> testOtherOrder(const Suspect& suspect, const Trial& trial);

} // namespace ql
