#include "engine/tokenizer/merges.h"

#include "engine/core/text.h"

#include <cmath>

namespace ql {
namespace {

/// Multiplying by 2^64 over the golden ratio spreads neighbouring ids over the high bits.
uint64_t hashOf(TokenId left, TokenId right) {
    constexpr uint64_t kMultiplier = 0x9E3779B97F4A7C15;
    return (static_cast<uint64_t>(left) * kMaxTokens + static_cast<uint64_t>(right)) * kMultiplier;
}

/// A whole number that rises as the score falls. The bits of a float rise with its magnitude.
uint32_t rankOf(float score) {
    constexpr uint32_t kRankOfZero = 1U << 31;
    const auto magnitude = std::bit_cast<uint32_t>(std::abs(score));
    return score < 0 ? kRankOfZero + magnitude : kRankOfZero - magnitude;
}

} // namespace

Merges::Merges(std::shared_ptr<const Vocabulary> vocabulary, size_t count)
    : m_vocabulary(std::move(vocabulary)), m_byPair(count) {
    m_list.reserve(count);
}

Merges Merges::ofScores(std::shared_ptr<const Vocabulary> vocabulary, std::span<const float> scores,
                        const Setting& origin) {
    constexpr size_t kMostTokenBytes = 256; // each look for a merge spells out both tokens
    Merges merges(std::move(vocabulary), 0);
    for (TokenId id = 0; const float score : scores) {
        if (std::isnan(score))
            throw origin.error("must hold only numbers");
        if (merges.m_vocabulary->spellingOf(id++).size() > kMostTokenBytes)
            throw origin.error(
                concat("belong to a token that is longer than the limit of ", kMostTokenBytes, " bytes"));
        merges.m_tokenRanks.push_back(rankOf(score));
    }
    return merges;
}

TokenId Merges::resultOf(std::string_view left, std::string_view right, const Setting& origin) const {
    // Tokens are numbered in the order of their merges, which nearly always spares the search.
    const TokenId previous = m_list.empty() ? 0 : m_list.back().result;
    for (const TokenId likely : {previous + 1, previous}) {
        const std::string_view token = m_vocabulary->spellingOf(likely);
        if (token.size() == left.size() + right.size() && token.starts_with(left) && token.ends_with(right))
            return likely;
    }
    return m_vocabulary->need(concat(left, right), origin);
}

void Merges::add(std::string_view left, std::string_view right, const Setting& origin) {
    const Listed merge{m_vocabulary->need(left, origin), m_vocabulary->need(right, origin),
                       resultOf(left, right, origin)};
    const auto rank = static_cast<uint32_t>(m_list.size());
    const auto isSame = [&](uint32_t other) { return m_list[other] == merge; };
    // A pair that is listed twice has its later rank, as in the `tokenizers` library.
    m_byPair.findOrInsert(hashOf(merge.left, merge.right), rank, isSame) = rank;
    m_list.push_back(merge);
}

void Merges::add(std::string_view pair, const Setting& origin) {
    const size_t space = pair.find(' ', 1);
    if (space == std::string_view::npos)
        throw origin.error(concat("has ", quotedExcerpt(pair), ", which is not a pair of tokens"));
    add(pair.substr(0, space), pair.substr(space + 1), origin);
}

std::optional<Merges::Merge> Merges::find(TokenId left, TokenId right) const {
    if (!m_tokenRanks.empty()) {
        const std::optional<TokenId> result =
            m_vocabulary->find(concat(m_vocabulary->spellingOf(left), m_vocabulary->spellingOf(right)));
        return result.transform([&](TokenId id) { return Merge{m_tokenRanks[static_cast<size_t>(id)], id}; });
    }
    const auto isPair = [&](uint32_t rank) { return m_list[rank].left == left && m_list[rank].right == right; };
    return m_byPair.find(hashOf(left, right), isPair).transform([&](uint32_t rank) {
        return Merge{rank, m_list[rank].result};
    });
}

} // namespace ql
