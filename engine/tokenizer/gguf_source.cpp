#include "engine/tokenizer/gguf_source.h"

#include "engine/containers/gguf_values.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/tokenizer/spelling.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

/// The values of tokenizer.ggml.token_type.
enum class TokenType : uint8_t { Undefined, Normal, Unknown, Control, UserDefined, Unused, Byte };

/// A GGUF's keys, of which those that start with `wantedPrefix` have their long lists.
class GgufKeys {
public:
    GgufKeys(const SourceFile& file, std::string_view wantedPrefix)
        : m_values(readGgufValues(file, wantedPrefix)), m_file(file.name) {}

    [[nodiscard]] Setting named(std::string_view key) const { return Setting(m_values, m_file)[key]; }
    Setting operator[](std::string_view tokenizerKey) const { return named(concat("tokenizer.ggml.", tokenizerKey)); }

private:
    Json m_values;
    std::string m_file;
};

/// Without the list, all tokens are normal ones.
std::vector<TokenType> tokenTypesOf(const GgufKeys& keys) {
    const size_t count = keys["tokens"].list().size();
    if (count > kMaxTokens)
        throw keys["tokens"].error(concat("has more than the limit of ", kMaxTokens, " tokens"));
    std::vector<TokenType> types(count, TokenType::Normal);
    const Setting listed = keys["token_type"];
    if (!listed.isSet())
        return types;
    if (listed.list().size() < count)
        throw listed.error(concat("has ", counted(listed.list().size(), "type"), " for ", counted(count, "token")));
    for (size_t id = 0; id < count; ++id) {
        const int64_t type = integerOf(listed.list()[id]).value_or(-1);
        if (type < 0 || type > static_cast<int64_t>(TokenType::Byte))
            throw listed.error(concat("has no known type for token ", id));
        types[id] = static_cast<TokenType>(type);
    }
    return types;
}

/// Undoes two changes of llama.cpp's converter: it fills the ids that have no token with "[PADn]", and it writes the
/// space marks of SentencePiece's user-defined tokens as spaces.
std::vector<std::string> tokensOf(const GgufKeys& keys, const std::vector<TokenType>& types) {
    const bool isSentencePiece = keys["model"].value() == "llama";
    const Setting listed = keys["tokens"];
    std::vector<std::string> tokens;
    tokens.reserve(types.size());
    for (const Json& item : listed.list()) {
        if (!item.is_string())
            throw listed.error("must hold only strings");
        const auto& token = item.get_ref<const std::string&>();
        const size_t id = tokens.size();
        if (token.starts_with("[PAD") && token == concat("[PAD", id, "]"))
            tokens.emplace_back();
        else if (isSentencePiece && types[id] == TokenType::UserDefined)
            tokens.push_back(withSpaceMarks(token));
        else
            tokens.push_back(token);
    }
    while (!tokens.empty() && tokens.back().empty())
        tokens.pop_back();
    return tokens;
}

/// A GGUF does not say which tokens swallow whitespace. Most of Phi-3's do, and llama.cpp too knows it by its name.
bool stripsRight(std::string_view token, std::string_view modelName) {
    const bool isPhi3 = containsInAnyCase(modelName, "phi-3") || containsInAnyCase(modelName, "phi3");
    return isPhi3 && token != "<unk>" && token != "<s>" && token != "<|endoftext|>";
}

std::vector<AddedToken> addedTokensOf(const GgufKeys& keys, const std::vector<TokenType>& types,
                                      const std::vector<std::string>& tokens) {
    const std::string modelName = wordOf(keys.named("general.name").value()).value_or("");
    const Setting listed = keys["tokens"];
    std::vector<AddedToken> added;
    for (size_t id = 0; id < tokens.size(); ++id) {
        const TokenType type = types[id];
        const bool isAdded = type == TokenType::Unknown || type == TokenType::Control || type == TokenType::UserDefined;
        if (!isAdded || tokens[id].empty())
            continue;
        const auto& text = listed.list()[id].get_ref<const std::string&>();
        if (text.size() > kMaxAddedTokenBytes)
            throw listed.error(concat("has an added token longer than the limit of ", kMaxAddedTokenBytes, " bytes"));
        added.push_back({.id = static_cast<TokenId>(id), .text = text, .stripsRight = stripsRight(text, modelName)});
    }
    return added;
}

/// What holds for a kind of tokenizer unless a key says otherwise.
struct Defaults {
    bool usesNfc = false;
    bool addsBos = false;
    std::optional<TokenId> bos;
    std::optional<TokenId> unknown;
};

/// The GGUF holds only a name for the way to split a text. The table has what each name stands for.
const Json& preTokenizerNamed(const Setting& pre) {
    constexpr std::string_view kTable = "tokenizer/pre_tokenizers.json";
    static const Json table = parseJson(readResource(kTable), kTable);
    if (!pre.isSet())
        throw pre.error("is missing, so the way to split a text is not known; convert the model again",
                        Error::Kind::Unsupported);
    for (const Json& entry : table) {
        if (std::ranges::contains(textsOf(entry.at("names")), pre.text()))
            return entry;
    }
    throw pre.unsupported();
}

Defaults describeByteLevel(const GgufKeys& keys, TokenizerDescription& description) {
    const Json entry = preTokenizerNamed(keys["pre"]);
    if (keys["add_space_prefix"].flagOr(false))
        throw keys["add_space_prefix"].unsupported();
    for (const std::string& pattern : textsOf(entry.at("patterns")))
        description.preTokenizer.emplace_back(SplitStep{TextPattern::ofRegex(pattern, keys["pre"])});
    description.preTokenizer.emplace_back(SpellBytesStep{});
    description.bpe.merges = Merges::ofList(keys["merges"], description.bpe.vocabulary);
    description.bpe.takesWholeWords = entry.value("ignore_merges", false);
    return {.usesNfc = entry.value("nfc", false), .addsBos = entry.value("add_bos", false)};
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

Defaults describeSentencePiece(const GgufKeys& keys, TokenizerDescription& description) {
    describeSpaceMarks(keys, true, description);
    description.bpe.merges = Merges::ofScores(keys["scores"], description.bpe.vocabulary);
    return {.addsBos = true, .bos = 1, .unknown = 0};
}

Defaults describeGemma4(const GgufKeys& keys, TokenizerDescription& description) {
    describeSpaceMarks(keys, false, description);
    description.bpe.merges = Merges::ofList(keys["merges"], description.bpe.vocabulary);
    return {.addsBos = true};
}

Defaults describeModel(const GgufKeys& keys, TokenizerDescription& description) {
    const std::string model = keys["model"].text();
    if (model == "gpt2")
        return describeByteLevel(keys, description);
    if (model == "llama")
        return describeSentencePiece(keys, description);
    if (model == "gemma4")
        return describeGemma4(keys, description);
    throw keys["model"].unsupported();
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

std::optional<TokenId> addedBosOf(const GgufKeys& keys, const Defaults& defaults, size_t tokenCount) {
    // Early conversions of Gemma 4 say false, though the model needs its BOS. llama.cpp overrules them too.
    if (keys["model"].text() != "gemma4" && !keys["add_bos_token"].flagOr(defaults.addsBos))
        return std::nullopt;
    const std::optional<TokenId> bos = idOr(keys["bos_token_id"], defaults.bos, tokenCount);
    if (!bos)
        throw keys["bos_token_id"].error("is missing, though this tokenizer puts that token before every text");
    return bos;
}

} // namespace

std::optional<TokenizerDescription> describeGgufTokenizer(const SourceFile& file) {
    const GgufKeys keys(file, "tokenizer.ggml.");
    const Setting model = keys["model"];
    const bool hasNoKeys = !model.isSet() && !keys["tokens"].isSet();
    if (hasNoKeys || model.text() == "none" || model.text() == "no_vocab")
        return std::nullopt;

    const std::vector<TokenType> types = tokenTypesOf(keys);
    TokenizerDescription description{.file = file.name};
    description.bpe.vocabulary = Vocabulary(tokensOf(keys, types));
    description.addedTokens = addedTokensOf(keys, types, description.bpe.vocabulary.tokens());
    const Defaults defaults = describeModel(keys, description);
    refuseOtherNormalizers(keys);
    if (keys["normalizer.nfc"].flagOr(defaults.usesNfc))
        description.normalizer.emplace_back(NormalizeStep{NormalForm::Nfc});
    if (description.bpe.fallsBackToBytes)
        description.bpe.unknown = idOr(keys["unknown_token_id"], defaults.unknown, types.size());
    description.addedBos = addedBosOf(keys, defaults, types.size());
    return description;
}

std::vector<std::string> readGgufVocabulary(const SourceFile& file) {
    // This prefix takes in the tokens and their types, and leaves out merges and scores.
    const GgufKeys keys(file, "tokenizer.ggml.token");
    return keys["tokens"].isSet() ? tokensOf(keys, tokenTypesOf(keys)) : std::vector<std::string>();
}

} // namespace ql
