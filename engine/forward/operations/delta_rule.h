#pragma once

#include "engine/forward/graph.h"

namespace ql {

struct DeltaRuleInputs {
    Value queries;   ///< [tokens, key heads × key size]
    Value keys;      ///< likewise
    Value values;    ///< [tokens, value heads × value size]
    Value timeSteps; ///< [tokens, value heads]
    Value strengths; ///< likewise, from 0 to 1
};

/// The gated delta rule, which is Qwen3.5's linear attention; see applyDeltaStep(). A head's state starts at 0 in each
/// context, and at each token decays by e^(-e^logRate × softplus(time step + stepBias)). Gives the shape of `values`.
Value deltaRule(Graph& graph, const DeltaRuleInputs& inputs, int64_t keyHeads, Parameter logRates,
                Parameter stepBiases);

} // namespace ql
