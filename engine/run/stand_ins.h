#pragma once

#include "engine/analysis/comparison.h"
#include "engine/forward/harm_tally.h"

namespace ql {

/// Finds a candidate's version of each parameter of the reference, which has `roles`. They come from the comparison's
/// jobs, with folded scales taken out, so that each fits among the reference's other tensors. StandIn::tensor is a
/// TensorId. The arguments must outlive the result.
HarmTally::StandIns standInsOf(const Comparison& comparison, size_t candidate, const Roles& roles,
                               const std::stop_token& stop);

} // namespace ql
