#pragma once

#include "engine/planner/plan_space.h"
#include "engine/planner/rounding_kernel.h"

namespace ql {

/// What rounding one tensor in every way has shown.
struct RoundedTensor {
    PlanLayer* layer = nullptr;
    const PlanLayer::Tensor* tensor = nullptr;
    /// For each type. The last, which is unquantized, has the weights' own energy.
    std::vector<Energy> errors;
    /// The errors are weighted by it, and otherwise by importance.
    bool hasCurvature = false;
    /// What `errors` are if the quantizer is not given PlanLayer::addedImportance. Empty if the layer has none.
    std::vector<Energy> errorsWithoutAddition;
    std::optional<Problem> failure;
};

/// Fills the errors and the damage of the layers of `space`, which `tensors` point into, and notes what was assumed. A
/// layer that cannot be read stays unquantized. Throws Error or Cancelled.
void assignDamage(const std::vector<RoundedTensor>& tensors, PlanSpace& space, const std::stop_token& stop);

} // namespace ql
