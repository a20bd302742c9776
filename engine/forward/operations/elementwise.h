#pragma once

#include "engine/forward/graph.h"

// Operations that take each feature by itself.
namespace ql {

Value sum(Graph& graph, Value x, Value y);

/// x plus a vector of the model.
Value shift(Graph& graph, Value x, Parameter bias);

/// x × factor
Value scale(Graph& graph, Value x, float factor);
/// x times a vector of the model, which has a value for each feature or one for all.
Value scale(Graph& graph, Value x, Parameter factors);

/// f(x), times `gated` if there is one. If x has one feature, that serves all of `gated`.
Value activation(Graph& graph, Nonlinearity f, Value x, std::optional<Value> gated = {});

/// See clampedSwiglu() in vector_math.h.
Value clampedSwiglu(Graph& graph, Value gate, Value up, float alpha, float limit);

} // namespace ql
