#pragma once

#include "engine/figures/figure.h"

namespace ql {

/// The hidden state's error after the embedding and after each block: a line per candidate that was run, and a dashed
/// one for its control if it has one.
Figure driftFigure(const Report& report, std::span<const CandidateId> candidates);

} // namespace ql
