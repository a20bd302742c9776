#pragma once

#include "engine/forward/graph.h"

namespace ql {

struct NormSettings {
    /// Each run of so many features is normalized by itself: all of a token's, or one head's.
    int64_t groupWidth = 0;
    float epsilon = 0;
    /// LayerNorm subtracts the mean first; RMSNorm does not.
    bool centers = false;
    std::optional<Parameter> weight;
    /// Added to the weight. Gemma and Qwen3.5 store it less 1.
    float weightOffset = 0;
    std::optional<Parameter> bias;
};

/// x / sqrt(mean(x²) + epsilon) × weight + bias
Value norm(Graph& graph, Value x, NormSettings settings);

} // namespace ql
