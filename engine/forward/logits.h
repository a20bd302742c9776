#pragma once

#include "engine/forward/network.h"

// Compares predictions while it walks the vocabulary in bands, so that the logits are never held.
namespace ql {

/// What one model predicts after one token.
struct Forecast {
    TokenId likeliest = 0;
    double probabilityOfLikeliest = 0;
    /// Of the token that the text goes on with.
    double logProbabilityOfNext = 0;
};

struct TokenScore {
    Forecast reference;
    Forecast candidate;
    double divergence = 0;
};

/// A model's head, and what goes into it.
struct Predictor {
    Head head;
    const Activations* lastStates = nullptr;
};

struct HeadComparison {
    /// For each scored token of the batch.
    std::vector<TokenScore> tokens;
    /// Set instead if the candidate's head cannot be read.
    std::optional<Problem> problem;
};

/// One result for each candidate, over the first `vocabulary` tokens. The reference's logits are computed once for all.
/// It may have the states of more contexts than the batch has. Throws Cancelled, or Error for the reference's head.
std::vector<HeadComparison> compareHeads(const Predictor& reference, std::span<const Predictor> candidates,
                                         int64_t vocabulary, Pass& pass);

/// Cost::flops of one model's share in that.
double headFlops(const Network& network, const Batch& batch);
/// Its memory for each scored token and candidate.
int64_t headBytesPerToken();

} // namespace ql
