#pragma once

#include "engine/forward/network.h"

namespace ql {

/// The gradient of Σ log p(target) by `lastStates`, which has a row for each scored token. Without `targets`, each is
/// drawn from the model's own prediction, with a fixed seed. The logits are never held: it walks the vocabulary once to
/// draw, and once to send the gradient back. Throws Error or Cancelled.
Activations gradientThroughHead(const Head& head, const Activations& lastStates, std::span<const TokenId> targets,
                                Pass& pass);

} // namespace ql
