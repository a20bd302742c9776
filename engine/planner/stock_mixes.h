#pragma once

#include "engine/planner/plan.h"

namespace ql {

/// What llama-quantize makes of the model by its common recipes, such as Q4_K_M, from the smallest to the largest.
/// There are none for another quantizer.
std::vector<NamedPlan> stockMixes(const PlanSpace& space);

/// The one that is nearest to this size; nothing if there are none.
std::optional<NamedPlan> stockMixNear(const PlanSpace& space, uint64_t bytes);

/// In any letter case.
std::optional<NamedPlan> stockMixNamed(const PlanSpace& space, std::string_view name);

} // namespace ql
