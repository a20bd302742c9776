// Compares the tokens that frame a text, end an answer or have another role.

#include "engine/audit/tokenizer/checks.h"
#include "engine/audit/tokenizer/statements.h"
#include "engine/core/text.h"

namespace ql {
namespace {

using Effect = Difference::Effect;
using Topic = Difference::Topic;
using Ids = std::vector<TokenId>;
using IdSet = std::set<TokenId>;

Effect effectOfFraming(const TokenizerPair& pair, Ids Framing::* side) {
    const StatedFraming& own = *pair.own.framing;
    const StatedFraming& reference = *pair.reference.framing;
    const Ids& ownIds = own.tokens.*side;
    const Ids& referenceIds = reference.tokens.*side;
    if (ownIds == reference.alternative.*side)
        return Effect::Intended;
    if (!pair.isConversion())
        return Effect::ChangesOutput;

    const Ids& ofGguf = pair.own.isGguf ? ownIds : referenceIds;
    const Ids& ofFolder = pair.own.isGguf ? referenceIds : ownIds;
    // A GGUF has no way to say that several tokens are added.
    const bool cannotBeConverted = ofFolder.size() > 1;
    // llama.cpp does not repeat a BOS that the template has written, so that a chat gets the same ids.
    const bool addsBosOfChat = side == &Framing::before && ofFolder.empty() &&
                               pair.reference.templatesUse(TokenRole::Bos) &&
                               ofGguf == listOf(pair.reference.idOf(TokenRole::Bos, pair.referenceTable));
    const bool isExplained = own.alternative.*side == referenceIds || cannotBeConverted || addsBosOfChat;
    return isExplained ? Effect::Intended : Effect::ChangesOutput;
}

Statement framingStatement(const TokenizerFacts& facts, Ids Framing::* side, const TokenTable* table, bool blamesId) {
    const bool isBefore = side == &Framing::before;
    const Statement& flag = isBefore ? facts.framing->before : facts.framing->after;
    const auto named = facts.namedTokens.find(isBefore ? TokenRole::Bos : TokenRole::Eos);
    const bool hasKeyForId = blamesId && facts.isGguf && named != facts.namedTokens.end();
    return withValue(hasKeyForId ? named->second.place : flag, concat(shownTokens(facts.framing->tokens.*side, table),
                                                                      isBefore ? " before" : " after", " a text"));
}

IdSet allStopsOf(const StopTokens& stopTokens) {
    IdSet ids(std::from_range, stopTokens.declared);
    ids.insert_range(stopTokens.recognized);
    return ids;
}

Statement stopStatement(const StopTokens& stopTokens, const TokenTable* table) {
    IdSet others(std::from_range, stopTokens.recognized);
    for (const TokenId id : stopTokens.declared)
        others.erase(id);
    std::string value = shownTokens(stopTokens.declared, table);
    if (!others.empty())
        value += concat(", and by their text ", shownTokens(Ids(std::from_range, others), table));
    return withValue(stopTokens.place, std::move(value));
}

/// Whether the model still stops where an answer of the reference ends.
bool stopsAtEndOfTurn(const TokenizerPair& pair) {
    IdSet stops = allStopsOf(*pair.own.stopTokens);
    IdSet wanted(std::from_range, pair.reference.stopTokens->declared);
    // The converter takes the EOS that the tokenizer names, which a config need not list.
    if (pair.isConversion()) {
        wanted.insert_range(listOf(pair.reference.idOf(TokenRole::Eos, pair.referenceTable)));
        stops.insert_range(listOf(pair.own.idOf(TokenRole::Eos, pair.ownTable)));
    }
    IdSet turnEnds = wanted;
    std::erase_if(turnEnds, [&](TokenId id) { return !pair.chatTokens.contains(id); });
    const IdSet& needed = turnEnds.empty() ? wanted : turnEnds;
    const auto stopsAt = [&](TokenId id) { return stops.contains(id); };
    // A GGUF has no list of stop tokens, so that a conversion keeps only some.
    return pair.isConversion() ? std::ranges::any_of(needed, stopsAt) : std::ranges::all_of(needed, stopsAt);
}

/// Whether the model also stops in the middle of an answer, at a token of ordinary text.
bool stopsEarly(const TokenizerPair& pair) {
    const IdSet wanted = allStopsOf(*pair.reference.stopTokens);
    const Ids& recognized = pair.own.stopTokens->recognized;
    const std::optional<TokenId> namedEos = pair.reference.idOf(TokenRole::Eos, pair.referenceTable);
    return std::ranges::any_of(pair.own.stopTokens->declared, [&](TokenId id) {
        const bool isOrdinary = pair.ownTable && !pair.ownTable->spellingOf(id).empty() &&
                                !pair.ownTable->isAdded(id) && !pair.referenceTable->isAdded(id);
        return isOrdinary && !wanted.contains(id) && id != namedEos && !std::ranges::contains(recognized, id);
    });
}

std::optional<Difference> roleDifference(TokenRole role, const TokenizerPair& pair) {
    const std::optional<TokenId> own = pair.own.idOf(role, pair.ownTable);
    const std::optional<TokenId> reference = pair.reference.idOf(role, pair.referenceTable);
    if (!own || !reference || own == reference)
        return std::nullopt;
    // Publishers make the token that ends a turn the EOS, so that every program stops there.
    const bool endsTurns = role == TokenRole::Eos && pair.reference.stopTokens &&
                           allStopsOf(*pair.reference.stopTokens).contains(*own) && pair.chatTokens.contains(*own);
    const bool changesChat = pair.own.templatesUse(role) && pair.reference.templatesUse(role) && !endsTurns;
    return Difference{
        Topic::SpecialToken, changesChat ? Effect::ChangesUse : Effect::Intended,
        withValue(pair.own.namedTokens.at(role).place, shownTokens(listOf(own), pair.ownTable)),
        withValue(pair.reference.namedTokens.at(role).place, shownTokens(listOf(reference), pair.referenceTable))};
}

/// Whatever their type, llama.cpp looks in a text for its stop tokens and for these marks of gpt-oss.
bool isMatchedAnyway(TokenId id, const TokenizerFacts& facts) {
    constexpr auto kMarks =
        std::to_array<std::string_view>({"<|start|>", "<|channel|>", "<|message|>", "<|constrain|>"});
    const std::string_view spelling = facts.tokens->spellingOf(id);
    const bool isRecognized = facts.stopTokens && std::ranges::contains(facts.stopTokens->recognized, id);
    if (isRecognized || std::ranges::contains(kMarks, spelling))
        return true;
    return facts.encoder && std::ranges::contains(facts.encoder->encode(spelling), id);
}

/// A token of the chat template that has lost its type is spelled out as ordinary text. In a folder,
/// tokenizer_config.json may add it again, so that only a GGUF is held to this.
std::optional<Difference> untypedChatToken(const TokenizerPair& pair) {
    if (!pair.own.isGguf || !pair.own.tokens || !pair.reference.tokens)
        return std::nullopt;
    for (const TokenId id : pair.chatTokens) {
        const bool isUntyped = pair.reference.tokens->isAdded(id) && !pair.own.tokens->isAdded(id) &&
                               !pair.own.tokens->spellingOf(id).empty();
        if (!isUntyped || isMatchedAnyway(id, pair.own))
            continue;
        const std::string token = shownTokens({&id, 1}, pair.ownTable);
        const std::string typeKey = "tokenizer.ggml.token_type";
        return Difference{Topic::SpecialToken,
                          Effect::ChangesOutput,
                          {pair.own.source.file, typeKey, concat(token, " is ordinary text")},
                          {pair.reference.source.file, pair.reference.isGguf ? typeKey : "added_tokens",
                           concat(token, " is one token")}};
    }
    return std::nullopt;
}

} // namespace

std::vector<Difference> framingDifferences(const TokenizerPair& pair) {
    std::vector<Difference> differences;
    if (!pair.own.framing || !pair.reference.framing)
        return differences;
    for (const auto side : {&Framing::before, &Framing::after}) {
        const Ids& own = pair.own.framing->tokens.*side;
        const Ids& reference = pair.reference.framing->tokens.*side;
        const bool blamesId = !own.empty() && !reference.empty();
        if (own != reference)
            differences.push_back({Topic::AddedTokens, effectOfFraming(pair, side),
                                   framingStatement(pair.own, side, pair.ownTable, blamesId),
                                   framingStatement(pair.reference, side, pair.referenceTable, blamesId)});
    }
    return differences;
}

std::vector<Difference> stopTokenDifferences(const TokenizerPair& pair) {
    const std::optional<StopTokens>& own = pair.own.stopTokens;
    const std::optional<StopTokens>& reference = pair.reference.stopTokens;
    if (!own || !reference || IdSet(std::from_range, own->declared) == IdSet(std::from_range, reference->declared))
        return {};
    const bool isSound = reference->declared.empty() || (stopsAtEndOfTurn(pair) && !stopsEarly(pair));
    return {{Topic::StopTokens, isSound ? Effect::Intended : Effect::ChangesUse, stopStatement(*own, pair.ownTable),
             stopStatement(*reference, pair.referenceTable)}};
}

std::vector<Difference> specialTokenDifferences(const TokenizerPair& pair, std::span<const Difference> earlier) {
    std::vector<Difference> differences;
    for (const TokenRole role : {TokenRole::Bos, TokenRole::Eos, TokenRole::Padding}) {
        const std::optional<Difference> difference = roleDifference(role, pair);
        const auto saysAsMuch = [&](const Difference& other) {
            return other.own.key == difference->own.key && other.effect <= difference->effect;
        };
        if (difference && std::ranges::none_of(earlier, saysAsMuch))
            differences.push_back(*difference);
    }
    if (const std::optional<Difference> difference = untypedChatToken(pair))
        differences.push_back(*difference);
    return differences;
}

} // namespace ql
