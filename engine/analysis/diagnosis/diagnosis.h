#pragma once

#include "engine/pairing/pairing.h"
#include "engine/report/report.h"

#include <span>
#include <stop_token>

namespace ql {

/// Gives the entries of a measured tensor their diagnoses. A sound one costs a look at its sums and a few rows. The
/// other jobs are what a tensor may have been swapped with. Throws only Cancelled.
void diagnose(std::span<const Job> jobs, TensorId tensor, TensorRecord& record, const std::stop_token& stop);

} // namespace ql
