#include "engine/forward/backpropagation.h"

#include "engine/forward/head_gradient.h"
#include "engine/forward/logits.h"

#include <cmath>
#include <ranges>

namespace ql {
namespace {

/// The input of every so many blocks is kept on the way forward. The root of their number needs the least memory.
int64_t savingStride(const Network& network, const Batch& batch, const BackwardOptions& options) {
    const int64_t bytesOfAll = network.blocks() * batch.size() * network.width() * int64_t{sizeof(float)};
    return bytesOfAll <= options.mostSavedBytes ? 1 : static_cast<int64_t>(std::ceil(std::sqrt(network.blocks())));
}

State copyOf(const State& state, FloatPool& memory) {
    State copy;
    for (const auto& [stream, activations] : state)
        copy[stream] = copyOf(activations, memory);
    return copy;
}

/// The gradient of the last block's output.
Activations gradientAfterBlocks(const Network& network, const Activations& hidden, const BackwardOptions& options,
                                Pass& pass) {
    const std::vector<int64_t>& scored = pass.batch.scored();
    const Graph finalNorm = network.finalNorm();
    State start;
    start[Stream::Hidden] = rowsOf(hidden, scored, pass.memory);
    State normalized = copyOf(start, pass.memory);
    finalNorm.run(normalized, std::ssize(scored), pass);

    State gradients;
    gradients[Stream::Hidden] =
        gradientThroughHead(network.head(), normalized.at(Stream::Hidden), options.targets, pass);
    finalNorm.runBack(start, gradients, scored, pass);
    Activations ofAll = zeros({hidden.tokens(), hidden.width()}, pass.memory);
    for (const auto [row, token] : std::views::enumerate(scored))
        std::ranges::copy(gradients.at(Stream::Hidden).row(row), ofAll.at(token));
    return ofAll;
}

} // namespace

void backpropagate(const Network& network, Pass& pass, const BackwardOptions& options) {
    const auto tokens = std::views::iota(int64_t{0}, pass.batch.size()) | std::ranges::to<std::vector>();
    const int64_t stride = savingStride(network, pass.batch, options);

    std::map<int64_t, State> inputOfBlock;
    State state;
    network.embedding().run(state, pass.batch.size(), pass);
    for (int64_t block = 0; block < network.blocks(); ++block) {
        if (block % stride == 0)
            inputOfBlock[block] = copyOf(state, pass.memory);
        network.block(block).run(state, pass.batch.size(), pass);
    }

    State gradients;
    gradients[Stream::Hidden] = gradientAfterBlocks(network, state.at(Stream::Hidden), options, pass);
    state.clear();
    for (int64_t block = network.blocks() - 1; block >= 0; --block) {
        for (int64_t known = inputOfBlock.rbegin()->first; known < block; ++known) {
            State& next = inputOfBlock[known + 1] = copyOf(inputOfBlock.at(known), pass.memory);
            network.block(known).run(next, pass.batch.size(), pass);
        }
        network.block(block).runBack(inputOfBlock.at(block), gradients, tokens, pass);
        inputOfBlock.erase(block);
    }
    network.embedding().runBack({}, gradients, tokens, pass);
}

BackwardCost backwardCostOf(const Network& network, const Batch& batch) {
    const int64_t stride = savingStride(network, batch, {});
    // Each block is run forward, forward again, and back. Those whose input was not kept need one more run before that.
    const double runs = 4 - 1.0 / static_cast<double>(stride);
    const int64_t savedStates = ceilDiv(network.blocks(), stride) + stride;
    const Cost& cost = network.cost();
    return {runs * cost.flops + 3 * headFlops(network, batch),
            savedStates * network.width() + cost.keptFeatures + 2 * cost.features};
}

} // namespace ql
