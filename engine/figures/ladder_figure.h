#pragma once

#include "engine/figures/figure.h"
#include "engine/report/ladder.h"
#include "engine/report/summary.h"

namespace ql {

/// What the window marks on a ladder.
struct LadderMarks {
    std::vector<CandidateId> shown; ///< A and B
    std::optional<uint64_t> budgetBytes;
};

/// A labelled point per file: its size against its KL divergence or, until that is measured, against its SNR.
Figure ladderFigure(const Report& report, const Ladder& ladder, std::span<const Summary> summaries,
                    const LadderMarks& marks = {});

} // namespace ql
