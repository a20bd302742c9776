#pragma once

#include "engine/tokenizer/added_tokens.h"
#include "engine/tokenizer/vocabulary.h"

namespace ql {

/// All tokens of a tokenizer of any kind, spelled as in tokenizer.json.
class TokenTable {
public:
    TokenTable(StringList spellings, std::vector<AddedToken> added);

    /// One more than the highest id that has a token.
    [[nodiscard]] TokenId end() const { return m_end; }
    /// Empty for an id without a token.
    [[nodiscard]] std::string_view spellingOf(TokenId id) const;
    [[nodiscard]] std::optional<TokenId> find(std::string_view spelling) const;
    /// Null for any other token.
    [[nodiscard]] const AddedToken* addedAt(TokenId id) const;
    [[nodiscard]] bool isAdded(TokenId id) const { return addedAt(id) != nullptr; }
    /// The tokens for people to read: "</s>, <|im_end|>".
    [[nodiscard]] std::string shown(std::span<const TokenId> ids) const;

    /// The tokens that BPE builds words from. It may lack the added ones.
    [[nodiscard]] const std::shared_ptr<const Vocabulary>& vocabulary() const { return m_vocabulary; }
    /// Sorted by id.
    [[nodiscard]] const std::vector<AddedToken>& added() const { return m_added; }

private:
    std::shared_ptr<const Vocabulary> m_vocabulary;
    std::vector<AddedToken> m_added;
    TokenId m_end = 0;
};

/// Nothing if the model has neither a tokenizer.json nor a GGUF's list of tokens. Throws Error.
std::optional<TokenTable> tokenTableOf(const Checkpoint& checkpoint);

} // namespace ql
