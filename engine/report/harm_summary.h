#pragma once

#include "engine/report/report.h"

namespace ql {

constexpr std::string_view kAboutHarm =
    "Harm estimates the KL divergence that one tensor's error would cause by itself. One backward pass through the "
    "reference gives it for all tensors.";

/// How one candidate's harm is shared out.
struct HarmSummary {
    double total = 0;
    /// Those that do any harm, and the fewest of them that do half.
    size_t harmfulTensors = 0;
    size_t tensorsForHalf = 0;
    std::optional<TensorId> worst;
    size_t unreachedExperts = 0;
};

HarmSummary summarizeHarm(const Report& report, CandidateId candidate);

/// "In w4, 3 of 211 tensors cause half of the divergence", and how far the estimate can be trusted. Empty if its harm
/// was not measured.
std::string describeHarm(const Report& report, CandidateId candidate);

} // namespace ql
