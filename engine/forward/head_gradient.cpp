#include "engine/forward/head_gradient.h"

#include "engine/forward/operations/linear.h"

#include <cmath>
#include <random>

namespace ql {
namespace {

/// So many tokens of the vocabulary are taken at a time, which gives every thread some bands.
constexpr int64_t kSliceRows = 8 * kBandRows;

/// One token's prediction, as far as the vocabulary has been walked.
struct Draw {
    double logTotal = -HUGE_VAL; ///< log Σ e^logit
    TokenId token = 0;

    /// The slice takes the draw over with the probability of its share of all so far. `uniform` is from 0 to 1.
    void addSlice(std::span<float> logits, int64_t firstToken, double uniform) {
        const float largest = maxOf(logits);
        const double total = exponentiate(logits, largest, logits.data());
        const double logOwn = largest + std::log(total);
        logTotal = std::max(logOwn, logTotal) + std::log1p(std::exp(-std::abs(logOwn - logTotal)));
        const double share = std::exp(logOwn - logTotal);
        if (uniform >= share)
            return;
        size_t place = 0;
        for (double left = uniform / share * total; place + 1 < logits.size() && left >= logits[place]; ++place)
            left -= logits[place];
        token = static_cast<TokenId>(firstToken + static_cast<int64_t>(place));
    }
};

/// Calls `visit(slice, firstToken, logits)` for each slice of the head. The logits are not capped yet.
template <class Visit>
void forEachSlice(const Head& head, const Activations& lastStates, Pass& pass, const Visit& visit) {
    const int64_t vocabulary = head.weight.extent.rows;
    for (int64_t first = 0; first < vocabulary; first += kSliceRows) {
        const Activations logits({lastStates.tokens(), std::min(kSliceRows, vocabulary - first)}, pass.memory);
        const Linear slice(head.weight, first, logits.width());
        slice.forward(std::array{&lastStates}, logits, pass);
        visit(slice, first, logits);
        pass.onProgress(slice.cost(static_cast<double>(logits.tokens()), pass.batch).flops);
    }
}

std::vector<Draw> drawsOf(const Head& head, const Activations& lastStates, Pass& pass) {
    std::vector<Draw> draws(static_cast<size_t>(lastStates.tokens()));
    std::mt19937 random(1); // every run must give the same
    forEachSlice(head, lastStates, pass, [&](const Linear& /*slice*/, int64_t first, const Activations& logits) {
        std::vector<double> uniforms(draws.size());
        std::ranges::generate(uniforms, [&] { return std::ldexp(static_cast<double>(random()), -32); });
        forEachToken(logits.tokens(), [&](int64_t token) {
            const std::span row(logits.at(token), static_cast<size_t>(logits.width()));
            if (head.logitCap > 0)
                softCap(row, head.logitCap, row.data());
            draws[static_cast<size_t>(token)].addSlice(row, first, uniforms[static_cast<size_t>(token)]);
        });
    });
    return draws;
}

/// A logit's gradient is 1 for the drawn token, less its probability.
void fillGradient(Floats logits, int64_t firstToken, const Draw& draw, float cap, float* gradient) {
    std::vector<float> capped(cap > 0 ? logits.size() : 0);
    if (cap > 0) {
        softCap(logits, cap, capped.data());
        logits = capped;
    }
    exponentiate(logits, static_cast<float>(draw.logTotal), gradient);
    shiftAndScale({gradient, logits.size()}, 0, -1, gradient);
    if (const int64_t place = draw.token - firstToken; place >= 0 && place < std::ssize(logits))
        gradient[place] += 1;
    if (cap > 0)
        softCapBack(capped, cap, gradient);
}

} // namespace

Activations gradientThroughHead(const Head& head, const Activations& lastStates, std::span<const TokenId> targets,
                                Pass& pass) {
    std::vector<Draw> draws = drawsOf(head, lastStates, pass);
    if (!std::ranges::all_of(draws, [](const Draw& draw) { return std::isfinite(draw.logTotal); }))
        throw Error({}, {}, "it gives NaN or overflows", Error::Kind::NonFinite);
    for (size_t token = 0; token < targets.size(); ++token)
        draws[token].token = targets[token];

    Activations ofStates = zeros({lastStates.tokens(), lastStates.width()}, pass.memory);
    forEachSlice(head, lastStates, pass, [&](const Linear& slice, int64_t first, const Activations& logits) {
        const Activations ofLogits({logits.tokens(), logits.width()}, pass.memory);
        forEachToken(logits.tokens(), [&](int64_t token) {
            fillGradient(logits.row(token), first, draws[static_cast<size_t>(token)], head.logitCap,
                         ofLogits.at(token));
        });
        const std::array<const Activations*, 1> in{&lastStates};
        const std::array<const Activations*, 1> ofIn{&ofStates};
        const Backflow flow{in, logits, ofLogits, ofIn, pass.batch.scored()};
        pass.onBackflow(slice, flow);
        slice.backward(flow, pass);
        pass.onProgress(slice.cost(static_cast<double>(logits.tokens()), pass.batch).flops);
    });
    return ofStates;
}

} // namespace ql
