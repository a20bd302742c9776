#pragma once

#include "engine/forward/logits.h"
#include "engine/report/output_error.h"

// From the score of each token to the figures of a report. The scores are finite, and there is at least one.
namespace ql {

double perplexityOf(std::span<const TokenScore> scores, Forecast TokenScore::* model);
Divergence divergenceOf(std::span<const TokenScore> scores);

/// The tokens with the largest divergence. Without a `tokenizer` they are shown by their ids.
std::vector<ChangedToken> changedTokensOf(std::span<const TokenScore> scores, const Batch& batch,
                                          const Tokenizer* tokenizer);

} // namespace ql
