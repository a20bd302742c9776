#pragma once

#include "engine/report/metrics.h"

namespace ql {

/// Two candidates over the tensors that both have measured.
struct HeadToHead {
    struct Gap {
        TensorId tensor{};
        double a = 0;
        double b = 0;
    };

    Totals a;
    Totals b;
    /// Tensors that either model has, but that are not measured in both.
    size_t leftOut = 0;
    /// Where the metric differs most, largest first; by ratio if the metric is shown on a log scale.
    std::vector<Gap> largestGaps;
};

HeadToHead compareCandidates(const Report& report, CandidateId a, CandidateId b, const Metric& metric, size_t gaps);

} // namespace ql
