#pragma once

#include "engine/planner/plan.h"

namespace ql {

/// A plan with what the user has set for suggestions.
struct PlanSettings {
    std::string budget;
    /// Nothing for the usual ones.
    std::optional<TypeSet> allowed;
};

SavedPlan savedPlanOf(const PlanSpace& space, const Plan& plan, const PlanSettings& settings);

struct RestoredPlan {
    Plan plan;
    PlanSettings settings;
    /// What did not fit; empty if all did.
    std::string remark;
};

/// The layers that `saved` does not name stay as they are in `start`. Throws Error if it is for another quantizer, has
/// a type that is not known, or names no layer of the model.
RestoredPlan restorePlan(const PlanSpace& space, const SavedPlan& saved, Plan start);

} // namespace ql
