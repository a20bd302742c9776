#include "engine/tokenizer/vocabulary.h"

#include "engine/core/text.h"

#include <utility>

namespace ql {

Vocabulary::Vocabulary(std::vector<std::string> tokens) : m_tokens(std::move(tokens)) {
    m_ids.reserve(m_tokens.size());
    for (size_t id = 0; id < m_tokens.size(); ++id) {
        if (!m_tokens[id].empty())
            m_ids.emplace(m_tokens[id], static_cast<TokenId>(id));
    }
}

std::optional<TokenId> Vocabulary::find(std::string_view token) const {
    const auto found = m_ids.find(token);
    return found == m_ids.end() ? std::nullopt : std::optional(found->second);
}

TokenId Vocabulary::need(std::string_view token, const Setting& origin) const {
    if (const std::optional<TokenId> id = find(token))
        return *id;
    throw origin.error(concat("needs the token ", quotedExcerpt(token), ", which is not in the vocabulary"));
}

TokenId tokenIdOf(const Json& value, const Setting& origin, size_t count) {
    const std::optional<int64_t> id = integerOf(value);
    if (!id || *id < 0 || std::cmp_greater_equal(*id, count))
        throw origin.error(
            concat("has the id ", quotedExcerpt(displayText(value)), "; expected a whole number below ", count));
    return static_cast<TokenId>(*id);
}

} // namespace ql
