#pragma once

#include "engine/figures/layer_map.h"
#include "engine/planner/suggestion.h"

namespace ql {

/// The planned type of each layer. `isLit` has a flag for each, or is empty.
Figure planFigure(const LayerMap& map, const PlanSpace& space, const Plan& plan, const std::vector<bool>& isLit = {});
/// Size against damage: the suggestions for every budget, the plans of one type, and `plan`.
Figure planCurveFigure(const PlanSpace& space, const Plan& plan, TypeSet allowed);

} // namespace ql
