#pragma once

#include "engine/planner/estimate.h"
#include "engine/report/summary_tables.h"

namespace ql {

/// "layer_config.json" or "tensor_types.txt".
std::string_view planFileName(Quantizer quantizer);
/// What the quantizer takes: exact names, for auto-round those that differ from its defaults.
std::string planFile(const PlanSpace& space, const Plan& plan);
/// The shell command that carries out the plan, once that is in `file`.
std::string planCommand(const PlanSpace& space, const Plan& plan, const std::filesystem::path& file);

/// A row per layer.
std::string planCsv(const PlanSpace& space, const Plan& plan, const Measurements& measured);
/// A row per kind of layer, with the blocks of each type.
TextTable planTable(const PlanSpace& space, const Plan& plan);
/// Its size and error, and what is wrong with it.
std::string describePlan(const PlanSpace& space, const Plan& plan, const Measurements& measured);

} // namespace ql
