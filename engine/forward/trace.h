#pragma once

#include "engine/forward/network.h"
#include "engine/report/output_error.h"

namespace ql {

/// All that is kept of running a model up to its head.
struct Trace {
    /// The normalized last hidden state of each scored token. Empty if the run ended early.
    Activations lastStates;
    /// After the embedding and after each block, each scored token's hidden state, folded into kSketchWidth sums with
    /// random signs. That keeps lengths and distances on average, so that drift needs no model's states to be held.
    std::vector<std::vector<float>> sketches;
    std::optional<Stage> nonFiniteAt;
    /// The first of those hidden states that exceeds float16's range.
    std::optional<size_t> firstPastFloat16;

    static constexpr int64_t kSketchWidth = 32;
};

/// Takes all tokens through one stage before it reads the next. Throws Error or Cancelled.
Trace traceOf(const Network& network, Pass& pass);

/// OutputError::drift, for models of one width and depth. `candidate` may have been run on fewer contexts.
std::vector<double> driftBetween(const Trace& reference, const Trace& candidate);

/// A whole trace for the cache, which only this very program reads back.
std::string bytesOf(const Trace& trace);
/// Nothing if `bytes` do not have the size that they must have for `network` and the batch.
std::optional<Trace> traceFromBytes(std::string_view bytes, const Network& network, Pass& pass);

} // namespace ql
