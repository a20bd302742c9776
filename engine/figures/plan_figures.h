#pragma once

#include "engine/figures/layer_map.h"
#include "engine/planner/suggestion.h"

namespace ql {

/// The planned type of each layer. `isLit` has a flag for each, or is empty.
Figure planFigure(const LayerMap& map, const PlanSpace& space, const Plan& plan, const std::vector<bool>& isLit = {});
/// Size against divergence: the suggestions for every budget, the stock mixes or else the plans of one type, the open
/// `files`, and `plan`.
Figure planCurveFigure(const PlanSpace& space, const Plan& plan, TypeSet allowed, const std::vector<NamedPlan>& files);

} // namespace ql
