#include "engine/tokenizer/json_source.h"

#include "engine/core/text.h"
#include "engine/tokenizer/json_steps.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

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

Bpe bpeOf(const TokenizerJson& file, const TokenTable& tokens) {
    const Setting model = file.root()["model"];
    refuseOtherModels(model);
    Bpe bpe{.vocabulary = tokens.vocabulary(),
            .merges = file.merges(tokens.vocabulary()),
            .takesWholeWords = model["ignore_merges"].flagOr(false),
            .fallsBackToBytes = model["byte_fallback"].flagOr(false),
            .fusesUnknown = model["fuse_unk"].flagOr(false)};
    // Some byte-level files name an unknown token that they lack, and never need.
    if (const Setting unknown = model["unk_token"]; unknown.isSet())
        bpe.unknown = bpe.vocabulary->find(unknown.text());
    return bpe;
}

/// A template lists special tokens around the text, which it calls a Sequence.
void addTemplate(const Setting& processor, Framing& framing) {
    constexpr size_t kMostIds = 64;
    std::vector<TokenId>* side = &framing.before;
    for (const Setting& item : processor["single"].items()) {
        if (item["Sequence"].isSet()) {
            side = &framing.after;
            continue;
        }
        const Setting listed = processor["special_tokens"][item["SpecialToken"]["id"].text()]["ids"];
        if (side->size() + listed.list().size() > kMostIds)
            throw processor.error(concat("adds more tokens than the limit of ", kMostIds));
        for (const Json& id : listed.list())
            side->push_back(tokenIdOf(id, listed));
    }
}

TokenId idOfPair(const Setting& tokenAndId) {
    return tokenIdOf(tokenAndId.list().size() == 2 ? tokenAndId.list()[1] : Json(), tokenAndId);
}

/// Applies "add_bos_token" or "add_eos_token" to the tokens on that side of the text.
void overrule(std::vector<TokenId>& side, const Setting& flag, const Setting& named, const TokenTable& tokens) {
    if (!flag.flagOr(!side.empty())) {
        side.clear();
    } else if (side.empty() && named.isSet()) {
        const std::string& text = tokenNamedBy(named);
        const std::optional<TokenId> id = tokens.find(text);
        side.push_back(id ? *id : tokens.vocabulary()->need(text, named));
    }
}

} // namespace

TokenTable tokenTableOf(const TokenizerJson& file) {
    StringList tokens = file.tokens();
    return {std::move(tokens), addedTokensOf(file.root()["added_tokens"])};
}

TokenizerDescription describeTokenizer(const TokenizerJson& file, const TokenTable& tokens) {
    const Setting root = file.root();
    TokenizerDescription description{.file = root.file(), .addedTokens = tokens.added()};
    // The model comes first, because its type explains a refusal best.
    description.bpe = bpeOf(file, tokens);
    description.normalizer = stepsOfNormalizer(root["normalizer"]);
    description.preTokenizer = stepsOfPreTokenizer(root["pre_tokenizer"]);
    return description;
}

Framing framingOf(const Setting& postProcessor) {
    Framing framing;
    for (const Setting& processor : partsOf(postProcessor, "processors")) {
        const std::string type = processor["type"].text();
        if (type == "TemplateProcessing")
            addTemplate(processor, framing);
        else if (type == "RobertaProcessing" || type == "BertProcessing")
            framing = {{idOfPair(processor["cls"])}, {idOfPair(processor["sep"])}};
        else if (type != "ByteLevel")
            throw processor["type"].unsupported();
    }
    return framing;
}

Framing overruledBy(const Setting& config, Framing framing, const TokenTable& tokens) {
    overrule(framing.before, config["add_bos_token"], config["bos_token"], tokens);
    overrule(framing.after, config["add_eos_token"], config["eos_token"], tokens);
    return framing;
}

const std::string& tokenNamedBy(const Setting& named) {
    return named.value().is_object() ? named["content"].text() : named.text();
}

} // namespace ql
