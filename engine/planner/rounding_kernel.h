#pragma once

#include "engine/planner/plan_types.h"

#include <span>

namespace ql {

struct Energy {
    double squared = 0;
    /// With each square weighted by Strip::stakes.
    double weighted = 0;

    void merge(const Energy& other) {
        squared += other.squared;
        weighted += other.weighted;
    }
};

/// kStripRows outputs, stored input by input, so that the weights of a group lie in one vector lane.
/// Outputs that are missing are zeros.
struct Strip {
    static constexpr int64_t kStripRows = 32;

    const float* values = nullptr;
    int64_t inputs = 0;
    /// How much the error of each weight counts, laid out as the values are.
    const float* stakes = nullptr;
    /// Of each input, as the quantizer is told it; may be null.
    const float* importance = nullptr;
};

/// Adds to `errors` what each of the `wanted` types would lose, and for an unquantized one the weights' own energy.
void addRoundingErrors(const Strip& strip, const std::vector<PlanType>& types, TypeSet wanted,
                       std::span<Energy> errors);

} // namespace ql
