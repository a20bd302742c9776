#pragma once

#include "engine/forward/hyperparameters.h"
#include "engine/forward/operations/rotary.h"
#include "engine/forward/parameters.h"

// One block of any architecture, built from the operations as its hyperparameters say.
namespace ql {

/// What the parts of a stage are built with.
struct StageBuilder {
    Graph& graph;
    const Hyperparameters& model;
    Parameters parameters;

    /// The linear layer of this role, with its bias if it has one.
    [[nodiscard]] Value project(Value x, const std::string& part, int64_t outputs) const;
    /// The model's kind of norm with the weight of this role, over all features or over each run of `groupWidth`.
    [[nodiscard]] Value normalize(Value x, const std::string& part, std::optional<int64_t> groupWidth = {}) const;
    /// The scaled embedding of each token.
    [[nodiscard]] Value embed(int64_t vocabulary) const;
};

using RotaryTablePtr = std::shared_ptr<const RotaryTable>;

struct AttentionContext {
    RotaryTablePtr rotary; ///< null for a block without a rope
    /// Later blocks borrow keys and values, and so they go into the state.
    bool lendsKeysAndValues = false;
};

// What mixes tokens; see mixers.cpp. Each takes the normalized hidden state, and gives what is added to it.
Value attentionMixer(const StageBuilder& stage, Value x, const AttentionLayer& layer, const AttentionContext& context);
Value deltaMixer(const StageBuilder& stage, Value x, const DeltaLayer& layer);

/// From Stream::Hidden to Stream::Hidden. Throws Error.
void buildBlock(const StageBuilder& stage, int64_t block, int64_t vocabulary, const AttentionContext& context);

} // namespace ql
