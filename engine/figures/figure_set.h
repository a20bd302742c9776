#pragma once

#include "engine/analysis/comparison.h"
#include "engine/figures/figure.h"
#include "engine/report/metrics.h"

namespace ql {

/// One of the figures that `--plots` writes.
struct StandardFigure {
    /// Its place on the model card. A figure of only some of many files has none.
    enum class OnCard : uint8_t { Main, Folded, No };

    Figure figure;
    OnCard onCard = OnCard::Folded;
};

/// Those that have something to show. `compared` are the one or two candidates for the figures that have no room for
/// all. `worstMap` is from readWorstMap() for the first of them; without it, the report's coarse map serves.
std::vector<StandardFigure> standardFigures(const Report& report, const Metric& chosen,
                                            const std::vector<CandidateId>& compared,
                                            std::shared_ptr<const CellMap> worstMap = nullptr);

/// The errors of a candidate's worst tensor, read in as much detail as a picture can show. Null if its weights are not
/// at hand, or cannot be read.
std::shared_ptr<const CellMap> readWorstMap(const Report& report, CandidateId candidate, const Comparison& comparison);

/// The one figure that best shows what a report has to say of a model.
Figure leadingFigure(const Report& report, CandidateId candidate);

} // namespace ql
