#include "engine/tokenizer/gguf_source.h"

#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/tokenizer/spelling.h"

#include <nlohmann/json.hpp>

#include <utility>

namespace ql {
namespace {

/// The converter fills the ids that have no token with "[PADn]". n is the id, or else the token is typed as unused.
bool isFiller(std::string_view token, size_t id, TokenType type) {
    constexpr std::string_view kStart = "[PAD";
    if (!token.starts_with(kStart) || !token.ends_with(']'))
        return false;
    const std::optional<int> number = parseIndex(withoutSuffix(token.substr(kStart.size()), "]"));
    return number && (type == TokenType::Unused || std::cmp_equal(*number, id));
}

/// The converter marks the pieces that start a word, where WordPiece marks those that continue one.
std::string asWordPiece(std::string_view token) {
    if (token.size() > 2 && token.starts_with('[') && token.ends_with(']')) // earlier ones left these unmarked
        return std::string(token);
    return token.starts_with(kSpaceMark) ? std::string(token.substr(kSpaceMark.size())) : concat("##", token);
}

/// Undoes what llama.cpp's converter changes, so that tokens are spelled as in tokenizer.json.
StringList spellingsOf(const GgufKeys& keys, const std::vector<TokenType>& types) {
    const bool isSentencePiece = keys["model"].value() == "llama";
    const bool isWordPiece = keys["model"].value() == "bert";
    const StringList& listed = keys.tokens();
    StringList spellings;
    std::string respelled;
    for (size_t id = 0; id < listed.size(); ++id) {
        std::string_view token = listed[id];
        if (isWordPiece && types[id] != TokenType::Control)
            token = respelled = asWordPiece(token);
        else if (isSentencePiece && types[id] == TokenType::UserDefined)
            token = respelled = withSpaceMarks(token);
        spellings.add(isFiller(token, id, types[id]) ? std::string_view() : token);
    }
    return spellings;
}

/// A GGUF does not say which tokens swallow whitespace. Most of Phi-3's do, and llama.cpp too knows it by its name.
bool stripsRight(std::string_view token, std::string_view modelName) {
    const bool isPhi3 = containsInAnyCase(modelName, "phi-3") || containsInAnyCase(modelName, "phi3");
    return isPhi3 && token != "<unk>" && token != "<s>" && token != "<|endoftext|>";
}

std::vector<AddedToken> addedTokensOf(const GgufKeys& keys, const std::vector<TokenType>& types,
                                      const StringList& spellings) {
    const std::string modelName = wordOf(keys.root()["general.name"].value()).value_or("");
    std::vector<AddedToken> added;
    for (size_t id = 0; id < spellings.size(); ++id) {
        const TokenType type = types[id];
        const bool isAdded = type == TokenType::Unknown || type == TokenType::Control || type == TokenType::UserDefined;
        if (!isAdded || spellings[id].empty())
            continue;
        const std::string text(keys.tokens()[id]);
        if (text.size() > kMaxAddedTokenBytes)
            throw keys["tokens"].error(
                concat("has an added token longer than the limit of ", kMaxAddedTokenBytes, " bytes"));
        added.push_back({.id = static_cast<TokenId>(id), .text = text, .stripsRight = stripsRight(text, modelName)});
    }
    return added;
}

/// The GGUF holds only a name for the way to split a text. The table has what each name stands for. Null for a name
/// that it lacks.
const Json* preTokenizerOf(const GgufKeys& keys) {
    constexpr std::string_view kTable = "tokenizer/pre_tokenizers.json";
    static const Json table = parseJson(readResource(kTable), kTable);
    const std::string name = lacksPreTokenizer(keys) ? "default" : keys["pre"].text();
    for (const Json& entry : table) {
        if (std::ranges::contains(textsOf(entry.at("names")), name))
            return &entry;
    }
    return nullptr;
}

Merges listedMergesOf(const GgufKeys& keys, const std::shared_ptr<const Vocabulary>& vocabulary) {
    const StringList& listed = keys.merges();
    const Setting origin = keys["merges"];
    Merges merges(vocabulary, listed.size());
    for (size_t rank = 0; rank < listed.size(); ++rank)
        merges.add(listed[rank], origin);
    return merges;
}

/// Returns whether the family normalizes to NFC.
bool describeByteLevel(const GgufKeys& keys, TokenizerDescription& description) {
    const Json* entry = preTokenizerOf(keys);
    if (!entry)
        throw keys["pre"].unsupported();
    if (keys["add_space_prefix"].flagOr(false))
        throw keys["add_space_prefix"].unsupported();
    for (const std::string& pattern : textsOf(entry->at("patterns")))
        description.preTokenizer.emplace_back(SplitStep{TextPattern::ofRegex(pattern, keys["pre"])});
    description.preTokenizer.emplace_back(SpellBytesStep{});
    description.bpe.merges = listedMergesOf(keys, description.bpe.vocabulary);
    description.bpe.takesWholeWords = entry->value("ignore_merges", false);
    return entry->value("nfc", false);
}

/// What the two kinds with space marks share. Neither cuts the text into words.
void describeSpaceMarks(const GgufKeys& keys, bool addsPrefixByDefault, TokenizerDescription& description) {
    description.normalizer.push_back(markSpacesStep(keys["model"]));
    if (const Setting scheme = keys["metaspace.prepend_scheme"]; scheme.isSet()) {
        if (const std::optional<TextStep> prepend = prependSchemeStep(scheme))
            description.preTokenizer.push_back(*prepend);
    } else if (keys["add_space_prefix"].flagOr(addsPrefixByDefault)) {
        description.normalizer.emplace_back(PrependStep{.prefix = std::string(kSpaceMark)});
    }
    description.bpe.fallsBackToBytes = true;
    description.bpe.fusesUnknown = true;
}

void refuseOtherNormalizers(const GgufKeys& keys) {
    for (const std::string_view key :
         {"normalizer.lowercase", "normalizer.strip_accents", "remove_extra_whitespaces"}) {
        if (keys[key].flagOr(false))
            throw keys[key].unsupported();
    }
}

std::optional<TokenId> idOr(const Setting& id, std::optional<TokenId> fallback, size_t tokenCount) {
    return id.isSet() ? tokenIdOf(id.value(), id, tokenCount) : fallback;
}

} // namespace

bool hasTokenizer(const GgufKeys& keys) {
    const std::string model = wordOf(keys["model"].value()).value_or("");
    return (keys["model"].isSet() || keys["tokens"].isSet()) && model != "none" && model != "no_vocab";
}

bool lacksPreTokenizer(const GgufKeys& keys) {
    return keys["model"].value() == "gpt2" && wordOf(keys["pre"].value()).value_or("").empty();
}

TokenTable tokenTableOf(const GgufKeys& keys) {
    const std::vector<TokenType> types = keys.types();
    StringList spellings = spellingsOf(keys, types);
    std::vector<AddedToken> added = addedTokensOf(keys, types, spellings);
    return {std::move(spellings), std::move(added)};
}

TokenizerDescription describeTokenizer(const GgufKeys& keys, const TokenTable& tokens) {
    const Setting model = keys["model"];
    TokenizerDescription description{.file = model.file(), .addedTokens = tokens.added()};
    Bpe& bpe = description.bpe;
    bpe.vocabulary = tokens.vocabulary();
    bool usesNfc = false;
    if (model.text() == "gpt2") {
        usesNfc = describeByteLevel(keys, description);
    } else if (model.text() == "llama") {
        describeSpaceMarks(keys, true, description);
        bpe.merges = Merges::ofScores(bpe.vocabulary, keys.scores(), keys["scores"]);
        bpe.unknown = 0;
    } else if (model.text() == "gemma4") {
        describeSpaceMarks(keys, false, description);
        bpe.merges = listedMergesOf(keys, bpe.vocabulary);
    } else {
        throw model.unsupported();
    }
    refuseOtherNormalizers(keys);
    if (keys["normalizer.nfc"].flagOr(usesNfc))
        description.normalizer.emplace_back(NormalizeStep{NormalForm::Nfc});
    if (bpe.fallsBackToBytes)
        bpe.unknown = idOr(keys["unknown_token_id"], bpe.unknown, keys.tokens().size());
    return description;
}

std::optional<bool> addsBos(const GgufKeys& keys) {
    const std::string model = keys["model"].text();
    // Early conversions of Gemma 4 say false, though the model needs its BOS. llama.cpp overrules them too.
    if (model == "gemma4" || model == "bert")
        return true;
    if (const Setting flag = keys["add_bos_token"]; flag.isSet())
        return flag.flagOr(false);
    if (model == "llama" || model == "t5")
        return model == "llama";
    const Json* entry = model == "gpt2" ? preTokenizerOf(keys) : nullptr;
    return entry ? std::optional(entry->value("add_bos", false)) : std::nullopt;
}

std::optional<TokenId> addedBosOf(const GgufKeys& keys) {
    constexpr TokenId kSentencePieceBos = 1;
    if (!addsBos(keys).value_or(false))
        return std::nullopt;
    const auto fallback = keys["model"].value() == "llama" ? std::optional(kSentencePieceBos) : std::nullopt;
    const std::optional<TokenId> bos = idOr(keys["bos_token_id"], fallback, keys.tokens().size());
    if (!bos)
        throw keys["bos_token_id"].error("is missing, though this tokenizer puts that token before every text");
    return bos;
}

} // namespace ql
