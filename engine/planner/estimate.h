#pragma once

#include "engine/planner/plan.h"

#include <unordered_map>

namespace ql {

/// Finds a report's tensors by name. The report must outlive it.
class RecordsByName {
public:
    explicit RecordsByName(const Report& report);

    /// Null if there is none.
    [[nodiscard]] const Entry* entryOf(std::string_view name, CandidateId candidate) const;

private:
    std::unordered_multimap<std::string_view, const TensorRecord*> m_records;
};

/// The squared errors that real quantizations have, where they are of a type that a plan can have.
class Measurements {
public:
    Measurements() = default;
    /// The report's reference is the space's model. The first candidate that has a type counts.
    Measurements(const PlanSpace& space, const Report& report);

    [[nodiscard]] std::optional<double> of(size_t layer, TypeId type) const;

private:
    std::map<std::pair<size_t, TypeId>, double> m_errors;
};

/// What a plan, or one of its layers, would give.
struct Estimate {
    uint64_t bytes = 0;
    double signal = 0;
    double squaredError = 0; ///< measured where there is a measurement
    /// The estimated KL divergence. Always simulated: quantizers raise the weight error on purpose, so measured and
    /// simulated ones do not rank together.
    double damage = 0;
    size_t measuredLayers = 0;

    /// Over the layers that can be planned.
    [[nodiscard]] double snrDb() const;
};

Estimate estimateLayer(const PlanSpace& space, size_t layer, TypeId type, const Measurements& measured = {});
Estimate estimatePlan(const PlanSpace& space, const Plan& plan, const Measurements& measured = {});
Estimate estimatePlan(const PlanSpace& space, const NamedPlan& named);

/// Of a file of that size. As everywhere, its header is left out.
double bitsPerWeight(const PlanSpace& space, uint64_t bytes);
/// A flag for each layer whose fused group has more than one type.
std::vector<bool> splitGroups(const PlanSpace& space, const Plan& plan);

} // namespace ql
