#include "engine/tokenizer/merges.h"

#include "engine/core/text.h"

#include <bit>
#include <cmath>
#include <utility>

namespace ql {
namespace {

/// A whole number that rises as the score falls. The bits of a float rise with its magnitude.
uint32_t rankOf(float score) {
    constexpr uint32_t kRankOfZero = 1U << 31;
    const auto magnitude = std::bit_cast<uint32_t>(std::abs(score));
    return score < 0 ? kRankOfZero + magnitude : kRankOfZero - magnitude;
}

} // namespace

Merges::Merges(std::shared_ptr<const Vocabulary> vocabulary, size_t count)
    : m_vocabulary(std::move(vocabulary)), m_firstPlaces(m_vocabulary->size(), kNone) {
    m_listed.reserve(count);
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
        merges.m_scoreRanks.push_back(rankOf(score));
    }
    return merges;
}

TokenId Merges::resultOf(std::string_view left, std::string_view right, const Setting& origin) const {
    // Tokens are numbered in the order of their merges, which nearly always spares the search.
    const TokenId previous = m_listed.empty() ? 0 : m_listed.back().result;
    for (const TokenId likely : {previous + 1, previous}) {
        const std::string_view token = m_vocabulary->spellingOf(likely);
        if (!token.empty() && token.size() == left.size() + right.size() && token.starts_with(left) &&
            token.ends_with(right))
            return likely;
    }
    return m_vocabulary->need(concat(left, right), origin);
}

uint32_t Merges::placeOf(TokenId result, size_t leftBytes) const {
    uint32_t place = std::cmp_less(result, m_firstPlaces.size()) ? m_firstPlaces[static_cast<size_t>(result)] : kNone;
    while (place != kNone && m_listed[place].leftBytes != leftBytes)
        place = m_listed[place].next;
    return place;
}

void Merges::add(std::string_view left, std::string_view right, const Setting& origin) {
    const TokenId result = resultOf(left, right, origin);
    const uint32_t rank = m_listedCount++;
    // A pair that is listed twice has its later rank, as in the `tokenizers` library.
    if (const uint32_t place = placeOf(result, left.size()); place != kNone) {
        m_listed[place].rank = rank;
        return;
    }
    const uint32_t next = std::exchange(m_firstPlaces[static_cast<size_t>(result)], m_listed.size());
    m_listed.push_back({result, static_cast<uint32_t>(left.size()), rank, next});
}

void Merges::add(std::string_view pair, const Setting& origin) {
    const size_t space = pair.find(' ', 1);
    if (space == std::string_view::npos)
        throw origin.error(concat("has ", quotedExcerpt(pair), ", which is not a pair of tokens"));
    add(pair.substr(0, space), pair.substr(space + 1), origin);
}

std::optional<Merges::Merge> Merges::find(TokenId left, TokenId right) const {
    const std::string_view leftText = m_vocabulary->spellingOf(left);
    const std::optional<TokenId> result = m_vocabulary->find(concat(leftText, m_vocabulary->spellingOf(right)));
    if (!result)
        return std::nullopt;
    if (!m_scoreRanks.empty())
        return Merge{m_scoreRanks[static_cast<size_t>(*result)], *result};
    const uint32_t place = placeOf(*result, leftText.size());
    return place == kNone ? std::nullopt : std::optional(Merge{m_listed[place].rank, *result});
}

std::optional<std::string_view> Merges::firstUnknownHalf() const {
    for (const Listed& merge : m_listed) {
        const std::string_view token = m_vocabulary->spellingOf(merge.result);
        for (const std::string_view half : {token.substr(0, merge.leftBytes), token.substr(merge.leftBytes)}) {
            if (!m_vocabulary->find(half))
                return half;
        }
    }
    return std::nullopt;
}

bool Merges::differsFrom(const Merges& other) const {
    if (m_scoreRanks.empty() != other.m_scoreRanks.empty())
        return false;
    // Either may have filler at its end.
    const auto [own, others] = std::ranges::mismatch(m_scoreRanks, other.m_scoreRanks);
    return m_listed != other.m_listed || (own != m_scoreRanks.end() && others != other.m_scoreRanks.end());
}

std::vector<TokenId> Merges::resultsMissingIn(const Merges& other, size_t most) const {
    std::vector<TokenId> results;
    for (const Listed& merge : m_listed) {
        if (results.size() < most && other.placeOf(merge.result, merge.leftBytes) == kNone)
            results.push_back(merge.result);
    }
    return results;
}

} // namespace ql
