#pragma once

#include "engine/forward/graph.h"

namespace ql {

/// Mixes each feature with itself in the tokens before, within its context. `taps` is [features, tokens mixed], and its
/// last column is for the token itself.
Value causalConvolution(Graph& graph, Value x, Parameter taps);

} // namespace ql
