#pragma once

#include "engine/tokenizer/vocabulary.h"

namespace ql {

/// Which pairs of neighbouring tokens become one token, and in which order.
class Merges {
public:
    struct Merge {
        uint32_t rank = 0; ///< the lowest goes first
        TokenId result = 0;
    };

    /// From a list in order of rank, whose items are "left right" or ["left", "right"]. Throws Error.
    static Merges ofList(const Setting& list, const Vocabulary& vocabulary);
    /// SentencePiece keeps a score for each token instead: any two tokens that spell a third merge, the highest score
    /// first. Throws Error.
    static Merges ofScores(const Setting& scores, const Vocabulary& vocabulary);

    /// Null if the two do not merge.
    [[nodiscard]] const Merge* find(TokenId left, TokenId right) const;

private:
    std::unordered_map<uint64_t, Merge> m_byPair;
};

} // namespace ql
