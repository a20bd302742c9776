#include "engine/tokenizer/vocabulary.h"

#include "engine/core/text.h"

#include <bit>
#include <utility>

namespace ql {

// At least a third of the slots stay empty, which ends every search soon.
Vocabulary::Vocabulary(StringList tokens)
    : m_tokens(std::move(tokens)), m_slots(std::bit_ceil(m_tokens.size() * 3 / 2 + 1)) {
    for (TokenId id = 0; std::cmp_less(id, size()); ++id) {
        const std::string_view token = spellingOf(id);
        if (token.empty())
            continue;
        const uint64_t hash = std::hash<std::string_view>()(token);
        Slot& slot = m_slots[slotOf(token, hash)];
        if (slot.id == kNoToken)
            slot = {static_cast<uint32_t>(hash), id};
        else
            m_repeats.push_back(id);
    }
}

size_t Vocabulary::slotOf(std::string_view token, uint64_t hash) const {
    const size_t mask = m_slots.size() - 1;
    for (size_t index = (hash >> 32) & mask;; index = (index + 1) & mask) {
        const Slot& slot = m_slots[index];
        if (slot.id == kNoToken || (slot.tag == static_cast<uint32_t>(hash) && spellingOf(slot.id) == token))
            return index;
    }
}

std::string_view Vocabulary::spellingOf(TokenId id) const {
    return id >= 0 && std::cmp_less(id, size()) ? m_tokens[static_cast<size_t>(id)] : std::string_view();
}

std::optional<TokenId> Vocabulary::find(std::string_view token) const {
    const TokenId id = m_slots[slotOf(token, std::hash<std::string_view>()(token))].id;
    return id == kNoToken ? std::nullopt : std::optional(id);
}

TokenId Vocabulary::need(std::string_view token, const Setting& origin) const {
    if (const std::optional<TokenId> id = find(token))
        return *id;
    throw origin.error(needsToken(token));
}

std::string needsToken(std::string_view token) {
    return concat("needs the token ", quotedExcerpt(token), ", which is not in the vocabulary");
}

TokenId tokenIdOf(const Json& value, const Setting& origin, size_t count) {
    const std::optional<int64_t> id = integerOf(value);
    if (!id || *id < 0 || std::cmp_greater_equal(*id, count))
        throw origin.error(
            concat("has the id ", quotedExcerpt(displayText(value)), "; expected a whole number below ", count));
    return static_cast<TokenId>(*id);
}

} // namespace ql
