#pragma once

#include "engine/tokenizer/merges.h"

namespace ql {

/// Byte-pair encoding: a word starts as one token for each character, and neighbours merge for as long as any can.
struct Bpe {
    std::shared_ptr<const Vocabulary> vocabulary;
    Merges merges;
    /// A word that is in the vocabulary is that token, whatever the merges would make of it.
    bool takesWholeWords = false;
    /// A character that is not in the vocabulary becomes a token for each of its bytes.
    bool fallsBackToBytes = false;
    /// Stands for any other character. Without it, such a character is dropped.
    std::optional<TokenId> unknown;
    /// A run of unknown characters is one token.
    bool fusesUnknown = false;

    /// Adds the tokens of `word` to `ids`. It takes O(n log n) time, as a word may be a whole text.
    void encode(std::string_view word, std::vector<TokenId>& ids, const std::stop_token& stop) const;
};

} // namespace ql
