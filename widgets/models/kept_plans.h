#pragma once

#include "engine/pairing/model.h"
#include "engine/planner/plan_types.h"
#include "engine/report/saved_plan.h"

// Each edit of a plan is kept with the user's settings, for its model and quantizer, so that none is ever lost.
namespace ql {

/// Returns false if it cannot be written.
[[nodiscard]] bool keepPlan(const Model& model, const SavedPlan& plan);

/// The one for this quantizer, or without one the last that was edited.
std::optional<SavedPlan> keptPlanOf(const Model& model, std::optional<Quantizer> quantizer = {});

} // namespace ql
