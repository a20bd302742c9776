#pragma once

#include "engine/analysis/diagnosis/examination.h"
#include "engine/analysis/measure.h"

namespace ql {

/// Gives the entries of a measured tensor their diagnoses, from the evidence of each candidate. A sound one costs a
/// look at its survey and a few rows; a damaged one is read again. Throws only Cancelled.
void diagnose(const Setting& setting, std::span<Evidence> evidence, TensorRecord& record);

} // namespace ql
