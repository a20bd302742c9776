#pragma once

#include "engine/forward/graph.h"

namespace ql {

struct AttentionSettings {
    int64_t heads = 0;
    /// Each serves an equal run of the heads.
    int64_t keyHeads = 0;
    /// Multiplies the product of a query and a key.
    float scale = 1;
    /// A token sees so many tokens, itself included; 0 for all before it.
    int64_t window = 0;
    /// See softCap(); 0 for none.
    float scoreCap = 0;
    /// A score per head that takes part in the softmax and has no value.
    std::optional<Parameter> sinks;
};

/// Causal attention within each context. `queries` is [tokens, heads × size], `keys` [tokens, key heads × size] and
/// `values` [tokens, key heads × value size]. Gives [tokens, heads × value size].
Value attention(Graph& graph, Value queries, Value keys, Value values, AttentionSettings settings);

} // namespace ql
