#pragma once

#include "engine/tokenizer/tokenizer.h"

#include <bitset>

namespace ql {

constexpr size_t kMaxAddedTokenBytes = 1024;

/// A token that is found in the text as it is written, and never merged: "<|endoftext|>", or a run of spaces.
struct AddedToken {
    TokenId id = 0;
    std::string text;
    /// It is looked for after the normalizer has run, not before.
    bool isNormalized = false;
    /// It swallows the whitespace on that side.
    bool stripsLeft = false;
    bool stripsRight = false;
    /// It does not count inside a word.
    bool isSingleWord = false;
};

/// Finds added tokens in a text: the leftmost first, and of those the longest.
class AddedTokenFinder {
public:
    /// An added token, or the text between two of them.
    struct Section {
        std::optional<TokenId> token;
        std::string_view text;
        bool isAtStart = false;
    };

    explicit AddedTokenFinder(std::vector<AddedToken> tokens = {});

    [[nodiscard]] std::vector<Section> sectionsOf(std::string_view text, const std::stop_token& stop) const;

private:
    [[nodiscard]] const AddedToken* longestAtStartOf(std::string_view text) const;

    std::vector<AddedToken> m_tokens; ///< sorted by text
    std::bitset<256> m_firstBytes;
};

} // namespace ql
