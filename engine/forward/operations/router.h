#pragma once

#include "engine/forward/graph.h"
#include "engine/forward/hyperparameters.h"

namespace ql {

/// From a logit per expert to the weight of each in a token's mixture, which is 0 for those that are not chosen.
/// `choiceBias` is added to the scores for the choice, but not for the weights.
Value route(Graph& graph, Value logits, const Routing& routing, std::optional<Parameter> choiceBias);

} // namespace ql
