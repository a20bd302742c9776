#pragma once

#include "engine/tokenizer/added_tokens.h"
#include "engine/tokenizer/bpe.h"
#include "engine/tokenizer/text_steps.h"

namespace ql {

/// The tokens that are put around every text.
struct Framing {
    std::vector<TokenId> before;
    std::vector<TokenId> after;

    bool operator==(const Framing&) const = default;
};

/// A tokenizer as either kind of file describes it. A text passes through the members in this order.
struct TokenizerDescription {
    std::string file; ///< for messages
    std::vector<AddedToken> addedTokens;
    /// Rewrites the text between added tokens. It never splits.
    std::vector<TextStep> normalizer;
    /// Cuts that text into words. No merge crosses from one word to the next.
    std::vector<TextStep> preTokenizer;
    Bpe bpe;
};

} // namespace ql
