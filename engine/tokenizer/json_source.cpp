#include "engine/tokenizer/json_source.h"

#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/tokenizer/json_steps.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

Json readJson(const fs::path& file) {
    return parseJson(readWholeFile(file, kMaxHeaderBytes), file.string());
}

/// The text with model.merges emptied, as parsing them takes most of the time. It is unchanged if they are not found.
std::string withoutMerges(std::string_view text, const fs::path& file) {
    const size_t modelKey = std::min(text.find(R"("model":)"), text.size());
    return concat(text.substr(0, modelKey),
                  takeList(text.substr(modelKey), "merges", file.string(), JsonLimits().items).rest);
}

std::string& tokenAt(std::vector<std::string>& tokens, TokenId id) {
    const auto place = static_cast<size_t>(id);
    tokens.resize(std::max(tokens.size(), place + 1));
    return tokens[place];
}

/// BPE and WordPiece map tokens to ids. Unigram lists [token, score] in the order of the ids.
std::vector<std::string> tokensOf(const Setting& vocab) {
    std::vector<std::string> tokens;
    tokens.reserve(vocab.value().size());
    if (!vocab.value().is_object()) {
        for (const Json& entry : vocab.list()) {
            if (!entry.is_array() || entry.empty() || !entry[0].is_string())
                throw vocab.error(concat("has ", quotedExcerpt(displayText(entry)), ", which is not a token"));
            tokens.push_back(entry[0].get<std::string>());
        }
        return tokens;
    }
    for (const auto& [spelling, value] : vocab.value().get_ref<const Json::object_t&>()) {
        const TokenId id = tokenIdOf(value, vocab);
        std::string& token = tokenAt(tokens, id);
        if (!token.empty())
            throw vocab.error(concat("gives the id ", id, " to two tokens"));
        token = spelling;
    }
    return tokens;
}

std::vector<AddedToken> addedTokensOf(const Setting& list) {
    std::vector<AddedToken> tokens;
    if (!list.isSet())
        return tokens;
    for (const Setting& item : list.items()) {
        tokens.push_back({.id = tokenIdOf(item["id"].value(), item),
                          .text = item["content"].text(kMaxAddedTokenBytes),
                          .isNormalized = item["normalized"].flagOr(!item["special"].flagOr(false)),
                          .stripsLeft = item["lstrip"].flagOr(false),
                          .stripsRight = item["rstrip"].flagOr(false),
                          .isSingleWord = item["single_word"].flagOr(false)});
    }
    return tokens;
}

void refuseOtherModels(const Setting& model) {
    // Early files, such as GPT-2's, name no type. Only BPE has merges.
    const bool isEarlyBpe = !model["type"].isSet() && model["merges"].isSet();
    if (!isEarlyBpe && model["type"].text() != "BPE")
        throw model["type"].unsupported();
    if (numberOf(model["dropout"].value()).value_or(0) != 0)
        throw model["dropout"].unsupported();
    for (const Setting& affix : {model["continuing_subword_prefix"], model["end_of_word_suffix"]}) {
        if (affix.isSet() && !affix.text().empty())
            throw affix.unsupported();
    }
}

Bpe bpeOf(const Setting& model) {
    refuseOtherModels(model);
    Bpe bpe{.vocabulary = Vocabulary(tokensOf(model["vocab"])),
            .takesWholeWords = model["ignore_merges"].flagOr(false),
            .fallsBackToBytes = model["byte_fallback"].flagOr(false),
            .fusesUnknown = model["fuse_unk"].flagOr(false)};
    bpe.merges = Merges::ofList(model["merges"], bpe.vocabulary);
    // Some byte-level files name an unknown token that they lack, and never need.
    if (const Setting unknown = model["unk_token"]; unknown.isSet())
        bpe.unknown = bpe.vocabulary.find(unknown.text());
    return bpe;
}

/// The ids that a template puts before the text, which it calls a Sequence.
std::vector<TokenId> idsBeforeText(const Setting& processor) {
    std::vector<TokenId> ids;
    for (const Setting& item : processor["single"].items()) {
        if (item["Sequence"].isSet())
            break;
        const Setting listed = processor["special_tokens"][item["SpecialToken"]["id"].text()]["ids"];
        for (const Json& id : listed.list())
            ids.push_back(tokenIdOf(id, listed));
        if (ids.size() > 1)
            break;
    }
    return ids;
}

std::optional<TokenId> bosOfPostProcessor(const Setting& postProcessor) {
    std::optional<TokenId> bos;
    for (const Setting& processor : partsOf(postProcessor, "processors")) {
        const std::string type = processor["type"].text();
        if (type == "TemplateProcessing") {
            // GLM-4 puts two tokens in front, neither of which is a BOS. Its GGUF adds none either.
            if (const std::vector<TokenId> ids = idsBeforeText(processor); ids.size() == 1)
                bos = ids.front();
        } else if (type == "RobertaProcessing" || type == "BertProcessing") {
            const Setting tokenAndId = processor["cls"];
            bos = tokenIdOf(tokenAndId.list().size() == 2 ? tokenAndId.list()[1] : Json(), tokenAndId);
        } else if (type != "ByteLevel") {
            throw processor["type"].unsupported();
        }
    }
    return bos;
}

/// add_bos_token overrules the post-processor where it is set.
std::optional<TokenId> bosWithConfig(const TokenizerDescription& description, const Setting& config) {
    if (!config["add_bos_token"].flagOr(description.addedBos.has_value()))
        return std::nullopt;
    const Setting named = config["bos_token"];
    if (description.addedBos || !named.isSet())
        return description.addedBos;
    const std::string text = named.value().is_object() ? named["content"].text() : named.text();
    const auto added = std::ranges::find(description.addedTokens, text, &AddedToken::text);
    return added != description.addedTokens.end() ? added->id : description.bpe.vocabulary.need(text, named);
}

} // namespace

TokenizerDescription describeJsonTokenizer(const fs::path& file, const std::optional<fs::path>& config) {
    const Json values = readJson(file);
    const Setting root(values, file.string());
    TokenizerDescription description{.file = file.string()};
    // The model comes first, because its type explains a refusal best.
    description.bpe = bpeOf(root["model"]);
    description.addedTokens = addedTokensOf(root["added_tokens"]);
    description.normalizer = stepsOfNormalizer(root["normalizer"]);
    description.preTokenizer = stepsOfPreTokenizer(root["pre_tokenizer"]);
    description.addedBos = bosOfPostProcessor(root["post_processor"]);
    if (config) {
        const Json configValues = readJson(*config);
        description.addedBos = bosWithConfig(description, Setting(configValues, config->string()));
    }
    return description;
}

std::vector<std::string> readJsonVocabulary(const fs::path& file) {
    const Json values = parseJson(withoutMerges(readWholeFile(file, kMaxHeaderBytes), file), file.string());
    const Setting root(values, file.string());
    std::vector<std::string> tokens = tokensOf(root["model"]["vocab"]);
    for (AddedToken& added : addedTokensOf(root["added_tokens"]))
        tokenAt(tokens, added.id) = std::move(added.text);
    return tokens;
}

} // namespace ql
