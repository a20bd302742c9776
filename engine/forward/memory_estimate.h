#pragma once

#include "engine/forward/network.h"

namespace ql {

/// The memory that scoring takes, which follows the tokens and not the weights.
struct MemoryEstimate {
    uint64_t fixedBytes = 0;
    uint64_t bytesPerToken = 1;

    [[nodiscard]] uint64_t bytesFor(int64_t tokens) const {
        return fixedBytes + static_cast<uint64_t>(tokens) * bytesPerToken;
    }
    [[nodiscard]] int64_t tokensWithin(uint64_t bytes) const {
        return static_cast<int64_t>((bytes - std::min(bytes, fixedBytes)) / bytesPerToken);
    }
};

/// For `networks` run one after another, with the heads of up to `heads` candidates walked together.
MemoryEstimate estimateMemory(std::span<const Network* const> networks, int64_t heads, int threads);

/// For a backward pass. It does not grow with the candidates.
MemoryEstimate estimateBackwardMemory(const Network& network, const Batch& batch, int threads);

} // namespace ql
