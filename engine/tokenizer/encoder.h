#pragma once

#include "engine/tokenizer/description.h"

#include <unordered_map>

namespace ql {

/// Runs the tokenizer that a description gives. Immutable, so that any thread may use it.
class Encoder {
public:
    /// Throws Error, as encode() does, if the steps give up on a text or blow it up.
    explicit Encoder(TokenizerDescription description);

    /// See Tokenizer for these two.
    [[nodiscard]] std::vector<TokenId> encode(std::string_view text, const std::stop_token& stop = {}) const;
    [[nodiscard]] std::string bytesOf(TokenId token) const;

    [[nodiscard]] bool isByteLevel() const;
    [[nodiscard]] const Merges& merges() const { return m_description.bpe.merges; }

private:
    [[nodiscard]] std::string normalized(std::string_view text, const std::stop_token& stop) const;
    void encodeSection(const AddedTokenFinder::Section& raw, std::vector<TokenId>& ids,
                       const std::stop_token& stop) const;

    TokenizerDescription m_description;
    AddedTokenFinder m_rawTokens;
    AddedTokenFinder m_normalizedTokens;
    std::unordered_map<TokenId, std::string> m_addedTexts;
};

} // namespace ql
