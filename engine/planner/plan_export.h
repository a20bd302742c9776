#pragma once

#include "engine/planner/estimate.h"
#include "engine/run/output.h"

namespace ql {

/// "layer_config.json", "tensor_types.txt" or "recipe.yaml".
std::string_view planFileName(Quantizer quantizer);
/// What the quantizer takes: the exact name of every layer, with its type.
std::string planFile(const PlanSpace& space, const Plan& plan);
/// That as `file`, and beside it the importance matrix if the plan adds to it.
std::vector<OutputFile> planFiles(const PlanSpacePtr& space, const Plan& plan, const std::filesystem::path& file);
/// The shell command that carries out the plan, once that is in `file`.
std::string planCommand(const PlanSpace& space, const Plan& plan, const std::filesystem::path& file);

/// The type that auto-round's command names, and that the result's config states at its top.
const PlanType& autoRoundDefaultOf(const PlanSpace& space, const Plan& plan);

} // namespace ql
