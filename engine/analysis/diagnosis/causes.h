#pragma once

#include "engine/analysis/diagnosis/trial.h"

#include <functional>

namespace ql {

struct Explanation {
    Cause cause = Cause::Unknown;
    double amount = 0;
    std::string other;
    /// It concerns only the lines of the anomaly, and not the whole tensor.
    bool isLocal = false;
};

/// Another tensor of the reference that has the suspect's shape.
struct LookAlike {
    std::string name;
    std::function<MatrixPtr()> open;
};

/// Tries each fault that the suspect's format could have, and names the first that passes its Trial. Throws Error or
/// Cancelled.
std::optional<Explanation> findCause(const Suspect& suspect, std::span<const LookAlike> lookAlikes);

/// For a layer in which some zero points may have wrapped around: tests whether the weights near the worst are sound
/// but for whole turns of their range of codes.
bool hasWrappedZeroPoints(const Suspect& suspect, const WeightError& worst);

} // namespace ql
