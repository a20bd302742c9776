#pragma once

#include "engine/analysis/survey.h"
#include "engine/formats/scheme.h"

namespace ql {

/// True if weights all over the tensor lie further from the reference than rounding would put them, as they do after
/// GPTQ and other methods that make up for one error with another. `pair` has a row per output. Throws Error or
/// Cancelled.
bool isCompensated(const MatrixPair& pair, const Scheme& scheme, const std::stop_token& stop);

/// True if most weights of this one input lie beyond rounding. A layer with one very active input passes its errors on
/// to a few others only, and so does not look compensated as a whole.
bool takesUpErrors(const MatrixPair& pair, int64_t input, const Scheme& scheme, const std::stop_token& stop);

} // namespace ql
