#include "engine/tokenizer/token_table.h"

#include "engine/core/text.h"
#include "engine/tokenizer/gguf_source.h"
#include "engine/tokenizer/json_source.h"
#include "engine/tokenizer/side_files.h"

namespace ql {

TokenTable::TokenTable(StringList spellings, std::vector<AddedToken> added)
    : m_vocabulary(std::make_shared<const Vocabulary>(std::move(spellings))), m_added(std::move(added)),
      m_end(static_cast<TokenId>(m_vocabulary->size())) {
    std::ranges::stable_sort(m_added, {}, &AddedToken::id);
    if (!m_added.empty())
        m_end = std::max(m_end, m_added.back().id + 1);
    while (m_end > 0 && spellingOf(m_end - 1).empty())
        --m_end;
}

std::string_view TokenTable::spellingOf(TokenId id) const {
    const std::string_view spelling = m_vocabulary->spellingOf(id);
    const AddedToken* added = spelling.empty() ? addedAt(id) : nullptr;
    return added ? added->text : spelling;
}

std::optional<TokenId> TokenTable::find(std::string_view spelling) const {
    const auto added = std::ranges::find(m_added, spelling, &AddedToken::text);
    return added != m_added.end() ? added->id : m_vocabulary->find(spelling);
}

std::string TokenTable::shown(std::span<const TokenId> ids) const {
    constexpr size_t kMostBytes = 60;
    std::vector<std::string> texts;
    for (const TokenId id : ids) {
        const std::string_view spelling = spellingOf(id);
        texts.push_back(spelling.empty() ? "not in the vocabulary" : printable(spelling.substr(0, kMostBytes)));
    }
    return join(texts, ", ");
}

const AddedToken* TokenTable::addedAt(TokenId id) const {
    const auto found = std::ranges::lower_bound(m_added, id, {}, &AddedToken::id);
    return found != m_added.end() && found->id == id ? &*found : nullptr;
}

std::optional<TokenTable> tokenTableOf(const Checkpoint& checkpoint) {
    if (checkpoint.container == Container::Gguf) {
        const GgufKeys keys(checkpoint);
        return keys["tokens"].isSet() ? std::optional(tokenTableOf(keys)) : std::nullopt;
    }
    const std::optional<std::filesystem::path> file = sideFileOf(checkpoint, kTokenizerName);
    return file ? std::optional(tokenTableOf(TokenizerJson(*file))) : std::nullopt;
}

} // namespace ql
