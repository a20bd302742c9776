// Holds a tokenizer's ids against the rows of the embedding.

#include "engine/audit/tokenizer/checks.h"
#include "engine/audit/tokenizer/statements.h"
#include "engine/core/text.h"

namespace ql {
namespace {

Defect pastEmbedding(const TokenizerFacts& own, int64_t tokenCount, int64_t rows, std::span<const TokenId> past) {
    std::string value = concat(tokenCount, " tokens");
    if (!past.empty())
        value += concat(", with no row for ", shownTokens(past, &*own.tokens));
    return {.kind = Defect::Kind::TokensPastEmbedding,
            .settings = {withValue(own.source, std::move(value))},
            .expected = concat(rows),
            .found = concat(tokenCount)};
}

std::vector<TokenId> tokensPast(const TokenizerFacts& own, int64_t rows) {
    std::vector<TokenId> past;
    for (int64_t id = std::max<int64_t>(rows, 0); own.tokens && id < own.tokens->end(); ++id) {
        if (!own.tokens->spellingOf(static_cast<TokenId>(id)).empty())
            past.push_back(static_cast<TokenId>(id));
    }
    return past;
}

/// transformers loads a folder with any count of tokens, and fails only on a text with a token that has no row. Some
/// originals have such a token that nothing writes, as Gemma 3's text models do for images.
std::vector<Defect> defectsOfFolder(const TokenizerFacts& own, const TokenizerFacts* reference, int64_t rows) {
    std::vector<TokenId> past = tokensPast(own, rows);
    if (past.empty())
        return {};
    const TokenTable& tokens = *own.tokens;
    const auto comesFromPlainText = [&](TokenId id) {
        const bool isFraming = own.framing && (std::ranges::contains(own.framing->tokens.before, id) ||
                                               std::ranges::contains(own.framing->tokens.after, id));
        return isFraming || !tokens.isAdded(id);
    };
    const bool isCertain = std::ranges::any_of(past, comesFromPlainText);
    if (!isCertain) {
        std::set<TokenId> inUse = own.tokensInTemplates(tokens);
        inUse.insert_range(listOf(own.idOf(TokenRole::Padding, &tokens)));
        std::erase_if(past, [&](TokenId id) {
            const bool isNew = reference && reference->tokens && !reference->isGguf &&
                               reference->tokens->spellingOf(id) != tokens.spellingOf(id);
            return !inUse.contains(id) && !isNew;
        });
    }
    if (past.empty())
        return {};
    Defect defect = pastEmbedding(own, tokens.end(), rows, past);
    defect.isCertain = isCertain;
    return {defect};
}

} // namespace

std::vector<Defect> embeddingDefects(const TokenizerFacts& own, const TokenizerFacts* reference, int64_t rows) {
    if (!own.isGguf)
        return defectsOfFolder(own, reference, rows);
    if (!own.needsExactRows || !own.listedTokens || own.listedTokens == rows)
        return {};
    return {pastEmbedding(own, *own.listedTokens, rows, tokensPast(own, rows))};
}

} // namespace ql
