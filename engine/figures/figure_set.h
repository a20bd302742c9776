#pragma once

#include "engine/figures/figure.h"

namespace ql {

/// The figures that `--plots` and a model card get, without those that have nothing to show.
/// The comparisons of two are between the first two of `candidates`.
std::vector<Figure> standardFigures(const Report& report, const std::vector<CandidateId>& candidates,
                                    const Metric& chosen);

} // namespace ql
