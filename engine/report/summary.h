#pragma once

#include "engine/report/metrics.h"

namespace ql {

/// The tensors of one kind in one stack.
struct KindTotals {
    std::string name; ///< "mlp.down_proj", after its stack if the model has several
    bool isMatrix = false;
    Totals totals;
};

/// One candidate, added up from its sums. Codes are not counted.
struct Summary {
    Totals all;
    Totals quantized;
    size_t notComputed = 0;
    std::vector<KindTotals> kinds;
    /// The lowest SNR; absent if nothing is measured or all is exact.
    std::optional<TensorId> worst;
};

Summary summarize(const Report& report, CandidateId candidate);
std::vector<Summary> summarizeAll(const Report& report);

/// Up to `limit` tensors, worst in any of `candidates` first: those that failed, then by `metric`. Exact tensors are
/// left out.
std::vector<TensorId> worstTensors(const Report& report, std::span<const CandidateId> candidates, const Metric& metric,
                                   size_t limit);

/// Failures and caveats of one candidate. A cause that repeats is said once, with a count.
std::vector<std::string> problemsOf(const Report& report, CandidateId candidate);

} // namespace ql
