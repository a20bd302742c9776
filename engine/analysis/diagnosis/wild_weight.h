#pragma once

#include "engine/analysis/diagnosis/rounding.h"
#include "engine/analysis/survey.h"
#include "engine/report/diagnosis.h"

namespace ql {

/// By how many steps of its format one weight is off, if that is far more than any quantizer would move it. `pair` has
/// a row per output. Throws Error or Cancelled.
std::optional<double> stepsOfWildWeight(const WeightError& weight, const MatrixPair& pair, const Survey& survey,
                                        const Expectation& expectation, const std::stop_token& stop);

} // namespace ql
