#pragma once

#include "engine/planner/estimate.h"
#include "engine/report/summary_tables.h"

// A plan in words and tables.
namespace ql {

/// A row per layer.
std::string planCsv(const PlanSpace& space, const Plan& plan, const Measurements& measured);
/// A row per kind of layer, with the blocks of each type.
TextTable planTable(const PlanSpace& space, const Plan& plan);
/// Its size and error, and what is wrong with it.
std::string describePlan(const PlanSpace& space, const Plan& plan, const Measurements& measured);
/// What it changes against `start`; empty if nothing.
std::string describeChange(const PlanSpace& space, const NamedPlan& start, const Plan& plan);

} // namespace ql
