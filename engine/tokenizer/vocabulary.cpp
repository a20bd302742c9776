#include "engine/tokenizer/vocabulary.h"

#include "engine/core/text.h"

#include <utility>

namespace ql {

Vocabulary::Vocabulary(StringList tokens) : m_tokens(std::move(tokens)), m_ids(m_tokens.size()) {
    for (size_t id = 0; id < m_tokens.size(); ++id) {
        const std::string_view token = m_tokens[id];
        if (token.empty())
            continue;
        const auto isSame = [&](uint32_t other) { return m_tokens[other] == token; };
        if (m_ids.findOrInsert(std::hash<std::string_view>()(token), static_cast<uint32_t>(id), isSame) != id)
            m_repeats.push_back(static_cast<TokenId>(id));
    }
}

std::string_view Vocabulary::spellingOf(TokenId id) const {
    return id >= 0 && std::cmp_less(id, size()) ? m_tokens[static_cast<size_t>(id)] : std::string_view();
}

std::optional<TokenId> Vocabulary::find(std::string_view token) const {
    return m_ids.find(std::hash<std::string_view>()(token), [&](uint32_t id) { return m_tokens[id] == token; });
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
