// Compares two vocabularies id by id.

#include "engine/audit/tokenizer/checks.h"
#include "engine/audit/tokenizer/statements.h"
#include "engine/core/text.h"
#include "engine/tokenizer/spelling.h"

namespace ql {
namespace {

using Effect = Difference::Effect;

/// Such a token is kept free for later use, or serves only in training. Others rename it, and converters drop it.
bool isSpare(std::string_view spelling) {
    constexpr auto kWords =
        std::to_array<std::string_view>({"unused", "reserved", "placeholder", "place▁holder", "extra_", "dummy",
                                         "special_", "control_", "[pad", "<pad", "_pad", "|pad", "<mask>"});
    const bool isBracketed = spelling.starts_with('<') || spelling.starts_with('[');
    return isBracketed && std::ranges::any_of(kWords, [&](auto word) { return containsInAnyCase(spelling, word); });
}

/// Whether llama.cpp's converter writes the folder's token at this id as `converted`.
bool isConverted(TokenId id, const TokenTable& folder, std::string_view converted) {
    const std::string_view original = folder.spellingOf(id);
    // It may write a space for its mark, and Gemma's tokenizer.model has a byte token for the tab.
    if (bytesOfSentencePiece(original) == bytesOfSentencePiece(converted))
        return true;
    // llama.cpp cannot hold InternLM's NUL character.
    if (original == std::string_view("\0", 1))
        return true;
    // An added token replaces the one that had its id, and may change between plain and byte-level spelling.
    const AddedToken* added = folder.addedAt(id);
    return added && bytesOfByteLevel(added->text) == bytesOfByteLevel(converted);
}

bool areSameAt(TokenId id, const TokenizerPair& pair) {
    const TokenTable& own = *pair.own.tokens;
    const TokenTable& reference = *pair.reference.tokens;
    if (own.spellingOf(id) == reference.spellingOf(id))
        return true;
    if (!pair.isConversion())
        return false;
    return pair.own.isGguf ? isConverted(id, reference, own.spellingOf(id))
                           : isConverted(id, own, reference.spellingOf(id));
}

/// Nothing if there is nothing to say of this id.
std::optional<Effect> effectAt(TokenId id, const TokenizerPair& pair) {
    if (areSameAt(id, pair))
        return std::nullopt;
    const TokenTable& ownTokens = *pair.own.tokens;
    const TokenTable& referenceTokens = *pair.reference.tokens;
    const std::string_view own = ownTokens.spellingOf(id);
    const std::string_view reference = referenceTokens.spellingOf(id);
    if (reference.empty())
        return Effect::Intended;

    const bool isAdded = referenceTokens.isAdded(id);
    const bool isCutOff = pair.own.listedTokens && id >= *pair.own.listedTokens;
    const bool hasRow = !pair.embeddingRows || id < *pair.embeddingRows;
    if (isCutOff && pair.embeddingRows && hasRow) // the count of tokens is a defect by itself
        return std::nullopt;
    if (isAdded && !hasRow) // the reference cannot use it either
        return Effect::Intended;
    if (pair.chatTokens.contains(id))
        return Effect::ChangesOutput;
    if (isSpare(reference))
        return Effect::Intended;
    // The other way round, the reference's publisher may have named a spare token since.
    if (isAdded && isSpare(own))
        return Effect::Intended;
    const bool isStopToken =
        pair.reference.stopTokens && std::ranges::contains(pair.reference.stopTokens->declared, id);
    const bool hasMoved = ownTokens.vocabulary()->find(reference).has_value();
    return !isAdded || isStopToken || hasMoved ? Effect::ChangesOutput : Effect::Unknown;
}

/// The ids that differ with one effect.
struct Tally {
    TokenId first = 0;
    size_t count = 0;
};

Statement tokenStatement(const TokenizerFacts& facts, const Tally& tally) {
    const std::string token = shownTokens({&tally.first, 1}, &*facts.tokens);
    return withValue(facts.source,
                     tally.count == 1 ? token : concat(token, ", the first of ", tally.count, " that differ"));
}

Statement countStatement(const TokenizerFacts& facts) {
    const int64_t filler = facts.listedTokens.value_or(0) - facts.tokens->end();
    return filler > 0 ? withValue(facts.source, concat(facts.source.value, ", the last ", filler, " of them filler"))
                      : facts.source;
}

} // namespace

std::vector<Difference> vocabularyDifferences(const TokenizerPair& pair) {
    const TokenizerFacts& own = pair.own;
    const TokenizerFacts& reference = pair.reference;
    if (!own.tokens || !reference.tokens)
        return {};
    std::map<Effect, Tally> tallies;
    for (TokenId id = 0; id < std::max(own.tokens->end(), reference.tokens->end()); ++id) {
        if (const std::optional<Effect> effect = effectAt(id, pair))
            ++tallies.try_emplace(*effect, id).first->second.count;
    }

    // The gravest effect stands for all.
    if (!tallies.empty()) {
        const auto& [effect, tally] = *tallies.begin();
        return {{Difference::Topic::Vocabulary, effect, tokenStatement(own, tally), tokenStatement(reference, tally)}};
    }
    const bool hasNewFiller = own.listedTokens > own.tokens->end() && own.listedTokens != reference.listedTokens;
    if (hasNewFiller)
        return {{Difference::Topic::Vocabulary, Effect::Intended, countStatement(own), countStatement(reference)}};
    return {};
}

} // namespace ql
