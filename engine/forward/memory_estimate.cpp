#include "engine/forward/memory_estimate.h"

#include "engine/forward/backpropagation.h"
#include "engine/forward/logits.h"
#include "engine/forward/operations/linear.h"
#include "engine/forward/trace.h"

namespace ql {
namespace {

constexpr int64_t kFloat = sizeof(float);

/// A thread holds one band as it is stored. No row is longer than half the `features` that are live at once.
uint64_t bytesOfThreads(int threads, int64_t features) {
    constexpr int64_t kOfLibrary = 16'000'000;
    return static_cast<uint64_t>(threads * (kFloat * kBandRows * features / 2 + kOfLibrary));
}

} // namespace

MemoryEstimate estimateMemory(std::span<const Network* const> networks, int64_t heads, int threads) {
    int64_t features = 0;
    int64_t width = 0;
    int64_t stages = 0;
    for (const Network* network : networks) {
        features = std::max(features, network->cost().features);
        width = std::max(width, network->width());
        stages = std::max(stages, network->blocks() + 1);
    }
    // The pool also holds buffers of sizes that are not in use at the peak.
    const int64_t ofActivations = kFloat * features * 3 / 2;
    // The reference's trace is held twice while it goes to the cache, and half of all tokens are scored.
    const int64_t ofTraces = kFloat * ((heads + 2) * width + 3 * stages * Trace::kSketchWidth) / 2;
    const int64_t ofHeads = (heads * headBytesPerToken() + kFloat * threads * 2 * kBandRows) / 2;
    return {.fixedBytes = bytesOfThreads(threads, features),
            .bytesPerToken = static_cast<uint64_t>(ofActivations + ofTraces + ofHeads)};
}

MemoryEstimate estimateBackwardMemory(const Network& network, const Batch& batch, int threads) {
    // The decoded rows that the threads share count as two threads more.
    return {.fixedBytes = bytesOfThreads(threads + 2, network.cost().features),
            .bytesPerToken = static_cast<uint64_t>(kFloat * backwardCostOf(network, batch).features)};
}

} // namespace ql
