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

    struct Listed {
        TokenId left = 0;
        TokenId right = 0;
        TokenId result = 0;

        bool operator==(const Listed&) const = default;
    };

    Merges() = default;
    /// Makes room for a list of `count` merges, which are then added in order of rank.
    Merges(std::shared_ptr<const Vocabulary> vocabulary, size_t count);
    /// SentencePiece keeps a score for each token instead: any two tokens that spell a third merge, the highest score
    /// first. Throws an Error that names `origin`.
    static Merges ofScores(std::shared_ptr<const Vocabulary> vocabulary, std::span<const float> scores,
                           const Setting& origin);

    /// Both throw an Error that names `origin`. The second takes "left right".
    void add(std::string_view left, std::string_view right, const Setting& origin);
    void add(std::string_view pair, const Setting& origin);

    [[nodiscard]] std::optional<Merge> find(TokenId left, TokenId right) const;
    /// In order of rank. Empty if scores decide.
    [[nodiscard]] const std::vector<Listed>& list() const { return m_list; }
    /// Each token's rank, if scores decide.
    [[nodiscard]] const std::vector<uint32_t>& tokenRanks() const { return m_tokenRanks; }

private:
    [[nodiscard]] TokenId resultOf(std::string_view left, std::string_view right, const Setting& origin) const;

    std::shared_ptr<const Vocabulary> m_vocabulary;
    std::vector<Listed> m_list;
    HashIndex m_byPair;
    std::vector<uint32_t> m_tokenRanks;
};

} // namespace ql
