#include "engine/forward/memory_estimate.h"

#include "engine/forward/logits.h"
#include "engine/forward/operations/linear.h"
#include "engine/forward/trace.h"

namespace ql {

MemoryEstimate estimateMemory(std::span<const Network* const> networks, int64_t heads, int threads) {
    constexpr int64_t kFloat = sizeof(float);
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
    // A thread holds one band as it is stored. No row is longer than half the features that are live at once.
    const int64_t ofBand = kFloat * kBandRows * features / 2;
    constexpr int64_t kOfLibrary = 16'000'000;
    return {.fixedBytes = static_cast<uint64_t>(threads * (ofBand + kOfLibrary)),
            .bytesPerToken = static_cast<uint64_t>(ofActivations + ofTraces + ofHeads)};
}

} // namespace ql
