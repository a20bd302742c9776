#pragma once

#include "engine/audit/tokenizer/facts.h"

// The checks of a tokenizer, a file for each group. Each gives nothing where the facts that it needs are missing.
namespace ql {

// Of two effects, the lower is taken for the graver.
static_assert(std::ranges::is_sorted(std::array{Difference::Effect::ChangesOutput, Difference::Effect::ChangesUse,
                                                Difference::Effect::Unknown, Difference::Effect::Intended}));

/// A model's tokenizer beside its reference's.
struct TokenizerPair {
    TokenizerPair(const TokenizerFacts& model, const TokenizerFacts& original, std::optional<int64_t> rows)
        : own(model), reference(original), embeddingRows(rows), ownTable(tableOf(model, original)),
          referenceTable(tableOf(original, model)) {
        if (referenceTable)
            chatTokens = reference.tokensInTemplates(*referenceTable);
    }

    /// One is a GGUF and the other a folder, so that a converter and two loaders stand between them.
    [[nodiscard]] bool isConversion() const { return own.isGguf != reference.isGguf; }

    const TokenizerFacts& own;
    const TokenizerFacts& reference;
    std::optional<int64_t> embeddingRows;
    /// Each side's tokens, or the other side's if it has none. Null if neither has.
    const TokenTable* ownTable;
    const TokenTable* referenceTable;
    /// The tokens that the reference's chat templates write.
    std::set<TokenId> chatTokens;

private:
    static const TokenTable* tableOf(const TokenizerFacts& first, const TokenizerFacts& second) {
        const std::optional<TokenTable>& tokens = first.tokens ? first.tokens : second.tokens;
        return tokens ? &*tokens : nullptr;
    }
};

std::vector<Defect> embeddingDefects(const TokenizerFacts& own, const TokenizerFacts* reference, int64_t rows);

std::vector<Difference> vocabularyDifferences(const TokenizerPair& pair);
/// Throws Error if either tokenizer gives up on a text.
std::vector<Difference> probeDifferences(const TokenizerPair& pair);

std::vector<Difference> framingDifferences(const TokenizerPair& pair);
std::vector<Difference> stopTokenDifferences(const TokenizerPair& pair);
/// Leaves out what `earlier` has said of the same token.
std::vector<Difference> specialTokenDifferences(const TokenizerPair& pair, std::span<const Difference> earlier);

std::vector<Difference> chatTemplateDifferences(const TokenizerPair& pair);
std::vector<Difference> truncationDifferences(const TokenizerPair& pair);

} // namespace ql
