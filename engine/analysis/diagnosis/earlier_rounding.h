#pragma once

#include "engine/matrix/matrix.h"
#include "engine/report/diagnosis.h"

#include <stop_token>

namespace ql {

/// Looks at a few rows of an unquantized matrix for the marks of a quantizer. Throws Error or Cancelled.
std::optional<Diagnosis> findEarlierRounding(const MatrixPtr& matrix, const std::stop_token& stop);

} // namespace ql
