#include "engine/tokenizer/merges.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

uint64_t keyOf(TokenId left, TokenId right) {
    return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
}

std::pair<std::string_view, std::string_view> halvesOf(const Json& merge, const Setting& list) {
    if (merge.is_array() && merge.size() == 2 && merge[0].is_string() && merge[1].is_string())
        return {merge[0].get_ref<const std::string&>(), merge[1].get_ref<const std::string&>()};
    if (merge.is_string()) {
        const std::string_view text = merge.get_ref<const std::string&>();
        if (const size_t space = text.find(' ', 1); space != std::string_view::npos)
            return {text.substr(0, space), text.substr(space + 1)};
    }
    throw list.error(concat("has ", quotedExcerpt(displayText(merge)), ", which is not a pair of tokens"));
}

/// Each score's place among all of them, from the highest down. Equal scores share a place.
std::vector<uint32_t> ranksOf(const Setting& scores) {
    std::vector<double> values;
    for (const Json& score : scores.list()) {
        if (!score.is_number() || std::isnan(score.get<double>()))
            throw scores.error("must hold only numbers");
        values.push_back(score.get<double>());
    }
    std::vector<double> descending = values;
    std::ranges::sort(descending, std::greater());
    std::vector<uint32_t> ranks;
    for (const double value : values) {
        const auto place = std::ranges::lower_bound(descending, value, std::greater());
        ranks.push_back(static_cast<uint32_t>(place - descending.begin()));
    }
    return ranks;
}

} // namespace

Merges Merges::ofList(const Setting& list, const Vocabulary& vocabulary) {
    Merges merges;
    merges.m_byPair.reserve(list.list().size());
    uint32_t rank = 0;
    for (const Json& item : list.list()) {
        const auto [left, right] = halvesOf(item, list);
        const TokenId leftId = vocabulary.need(left, list);
        const TokenId rightId = vocabulary.need(right, list);
        merges.m_byPair[keyOf(leftId, rightId)] = {rank++, vocabulary.need(concat(left, right), list)};
    }
    return merges;
}

Merges Merges::ofScores(const Setting& scores, const Vocabulary& vocabulary) {
    constexpr size_t kMostTokenBytes = 256; // every way to cut a token in two is looked up
    const std::vector<std::string>& tokens = vocabulary.tokens();
    const std::vector<uint32_t> ranks = ranksOf(scores);
    if (ranks.size() < tokens.size())
        throw scores.error(concat("has ", counted(ranks.size(), "score"), " for ", counted(tokens.size(), "token")));
    Merges merges;
    merges.m_byPair.reserve(2 * tokens.size());
    for (size_t id = 0; id < tokens.size(); ++id) {
        const std::string_view token = tokens[id];
        if (token.size() > kMostTokenBytes)
            throw scores.error(
                concat("belong to a token that is longer than the limit of ", kMostTokenBytes, " bytes"));
        for (size_t cut = 1; cut < token.size(); ++cut) {
            const std::optional<TokenId> left = vocabulary.find(token.substr(0, cut));
            const std::optional<TokenId> right = left ? vocabulary.find(token.substr(cut)) : std::nullopt;
            if (right)
                merges.m_byPair[keyOf(*left, *right)] = {ranks[id], static_cast<TokenId>(id)};
        }
    }
    return merges;
}

const Merges::Merge* Merges::find(TokenId left, TokenId right) const {
    const auto found = m_byPair.find(keyOf(left, right));
    return found == m_byPair.end() ? nullptr : &found->second;
}

} // namespace ql
