#include "engine/tokenizer/encoder.h"

#include "engine/tokenizer/spelling.h"

#include <algorithm>

namespace ql {

Encoder::Encoder(TokenizerDescription description) : m_description(std::move(description)) {
    std::vector<AddedToken> raw;
    std::vector<AddedToken> normal;
    for (AddedToken token : m_description.addedTokens) {
        if (token.isNormalized)
            token.text = normalized(token.text, {});
        m_addedTexts.emplace(token.id, token.text);
        (token.isNormalized ? normal : raw).push_back(std::move(token));
    }
    m_rawTokens = AddedTokenFinder(std::move(raw));
    m_normalizedTokens = AddedTokenFinder(std::move(normal));
}

std::string Encoder::normalized(std::string_view text, const std::stop_token& stop) const {
    std::vector<TextPiece> pieces = applySteps(m_description.normalizer, {std::string(text)}, m_description.file, stop);
    return pieces.empty() ? std::string() : std::move(pieces.front().text);
}

/// Encodes the text between two of the added tokens that are found before normalizing.
void Encoder::encodeSection(const AddedTokenFinder::Section& raw, std::vector<TokenId>& ids,
                            const std::stop_token& stop) const {
    const std::string text = normalized(raw.text, stop);
    for (const AddedTokenFinder::Section& section : m_normalizedTokens.sectionsOf(text, stop)) {
        if (section.token) {
            ids.push_back(*section.token);
            continue;
        }
        TextPiece piece{std::string(section.text), raw.isAtStart && section.isAtStart};
        for (const TextPiece& word : applySteps(m_description.preTokenizer, std::move(piece), m_description.file, stop))
            m_description.bpe.encode(word.text, ids, stop);
    }
}

std::vector<TokenId> Encoder::encode(std::string_view text, const std::stop_token& stop) const {
    std::vector<TokenId> ids;
    for (const AddedTokenFinder::Section& section : m_rawTokens.sectionsOf(text, stop)) {
        if (section.token)
            ids.push_back(*section.token);
        else
            encodeSection(section, ids, stop);
    }
    return ids;
}

std::string Encoder::bytesOf(TokenId token) const {
    if (const auto added = m_addedTexts.find(token); added != m_addedTexts.end())
        return isByteLevel() ? added->second : bytesOfSentencePiece(added->second);
    const std::string_view spelling = m_description.bpe.vocabulary->spellingOf(token);
    return isByteLevel() ? bytesOfByteLevel(spelling) : bytesOfSentencePiece(spelling);
}

bool Encoder::isByteLevel() const {
    return std::ranges::any_of(m_description.preTokenizer,
                               [](const TextStep& step) { return std::holds_alternative<SpellBytesStep>(step); });
}

} // namespace ql
