#pragma once

#include "engine/forward/graph.h"

namespace ql {

/// For each token, the sum of its experts' outputs by `weights`, which is [tokens, experts]. An expert is a graph from
/// Stream::Hidden to Stream::Hidden. It runs on the tokens whose weight for it is not 0, and is not read if there is
/// none.
Value mixExperts(Graph& graph, Value x, Value weights, std::vector<Graph> experts, int64_t expertsPerToken);

} // namespace ql
