#pragma once

#include "engine/tokenizer/vocabulary.h"

namespace ql {

/// Which pairs of neighbouring tokens become one token, and in which order. A merge is kept under the token that it
/// makes. A list comes in nearly that order, so that reading half a million merges takes next to no searching.
class Merges {
public:
    struct Merge {
        uint32_t rank = 0; ///< the lowest goes first
        TokenId result = 0;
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

    [[nodiscard]] size_t listedCount() const { return m_listedCount; }
    /// The first half of a listed merge that is no token. Such a merge never happens.
    [[nodiscard]] std::optional<std::string_view> firstUnknownHalf() const;

    // These two compare the merges of tokenizers that have the same vocabulary.
    /// False too if one has a list and the other scores, which cannot be compared.
    [[nodiscard]] bool differsFrom(const Merges& other) const;
    /// The first `most` tokens that a listed merge makes which `other` does not list.
    [[nodiscard]] std::vector<TokenId> resultsMissingIn(const Merges& other, size_t most) const;

private:
    static constexpr uint32_t kNone = UINT32_MAX;

    struct Listed {
        TokenId result = 0;
        uint32_t leftBytes = 0;
        uint32_t rank = 0;
        uint32_t next = kNone; ///< the place of another merge with this result

        bool operator==(const Listed&) const = default;
    };

    [[nodiscard]] TokenId resultOf(std::string_view left, std::string_view right, const Setting& origin) const;
    /// The place of a merge in m_listed, or kNone.
    [[nodiscard]] uint32_t placeOf(TokenId result, size_t leftBytes) const;

    std::shared_ptr<const Vocabulary> m_vocabulary;
    std::vector<Listed> m_listed;
    uint32_t m_listedCount = 0;          ///< with any repeats
    std::vector<uint32_t> m_firstPlaces; ///< by result
    std::vector<uint32_t> m_scoreRanks;  ///< by result; empty if there is a list
};

} // namespace ql
