#pragma once

#include "engine/report/saved_plan.h"

#include <optional>

namespace ql {

/// The plan in a tensor_types.txt, layer_config.json or recipe.yaml as the planner writes them; nothing for other text.
std::optional<SavedPlan> planOfExport(const std::string& text);

} // namespace ql
