#pragma once

#include "engine/forward/network.h"

namespace ql {

struct BackwardOptions {
    /// The token whose log-probability counts, for each scored token. If there are none, they are drawn from the
    /// model's own predictions, which makes the squares of the gradients the curvature of the KL divergence.
    std::vector<TokenId> targets;
    /// If the inputs of all blocks would take more, only some are kept, and the others computed again.
    int64_t mostSavedBytes = 512'000'000;
};

/// Runs the network forward and then back, a block at a time, and shows each operation to Pass::onBackflow. Throws
/// Error or Cancelled.
void backpropagate(const Network& network, Pass& pass, const BackwardOptions& options = {});

struct BackwardCost {
    double flops = 0;
    /// Features of a token that are in memory at once.
    int64_t features = 0;
};

/// Without what Pass::onBackflow does.
BackwardCost backwardCostOf(const Network& network, const Batch& batch);

} // namespace ql
