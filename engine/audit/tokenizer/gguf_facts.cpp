// Reads a GGUF's keys as llama.cpp's llama-vocab.cpp does.

#include "engine/audit/tokenizer/facts.h"
#include "engine/audit/tokenizer/statements.h"
#include "engine/core/text.h"
#include "engine/tokenizer/gguf_source.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

/// A kind of tokenizer whose tokens are spelled as in tokenizer.json, and the ids that hold where no key gives one.
struct Kind {
    std::string_view model;
    bool hasMerges = false;
    std::optional<TokenId> bos;
    std::optional<TokenId> eos;
};

constexpr auto kKinds = std::to_array<Kind>({{.model = "gpt2", .hasMerges = true, .bos = 11, .eos = 11},
                                             {.model = "gemma4", .hasMerges = true},
                                             {.model = "llama", .bos = 1, .eos = 2},
                                             {.model = "bert", .bos = 101},
                                             {.model = "t5", .eos = 1}});

/// llama.cpp stops on these, whatever the keys say.
constexpr auto kStopTexts = std::to_array<std::string_view>({"</s>",
                                                             "<eos>",
                                                             "[EOS]",
                                                             "<|endoftext|>",
                                                             "<|end_of_text|>",
                                                             "<｜end▁of▁sentence｜>",
                                                             "<|end|>",
                                                             "<|im_end|>",
                                                             "<|ifm|im_end|>",
                                                             "<|eot|>",
                                                             "<|eot_id|>",
                                                             "<|eom_id|>",
                                                             "<EOT>",
                                                             "_<EOT>",
                                                             "[EOT]",
                                                             "<end_of_turn>",
                                                             "<end_of_utterance>",
                                                             "<turn|>",
                                                             "<|tool_response>",
                                                             "<|return|>",
                                                             "<|call|>",
                                                             "<|calls|>",
                                                             "<|flush|>",
                                                             "[e~["});

const Kind& kindOf(const GgufKeys& keys) {
    const auto* kind = std::ranges::find(kKinds, keys["model"].text(), &Kind::model);
    if (kind == kKinds.end())
        throw keys["model"].unsupported();
    return *kind;
}

void refuseWrongTypes(const GgufKeys& keys) {
    const auto require = [&](std::string_view name, bool (Json::*isOfType)() const noexcept, std::string_view type) {
        if (const Setting key = keys[name]; key.isSet() && !(key.value().*isOfType)())
            throw key.refusal(concat("must be of the type ", type));
    };
    if (!keys["model"].isSet())
        throw keys["model"].refusal("is missing");
    for (const std::string_view name : {"model", "pre"})
        require(name, &Json::is_string, "string");
    for (const std::string_view name : {"add_bos_token", "add_eos_token", "add_space_prefix"})
        require(name, &Json::is_boolean, "bool");
    for (const std::string_view role : {"bos", "eos", "eot", "eom", "unknown", "seperator", "padding", "mask"})
        require(concat(role, "_token_id"), &Json::is_number_unsigned, "uint32");
}

void refuseRepeats(const GgufKeys& keys, const Vocabulary& vocabulary) {
    const StringList& listed = keys.tokens();
    for (const TokenId id : vocabulary.repeats()) {
        // Two tokens that differ in the file may have one spelling here.
        const TokenId first = *vocabulary.find(vocabulary.spellingOf(id));
        if (const std::string_view token = listed[static_cast<size_t>(id)]; token == listed[static_cast<size_t>(first)])
            throw keys["tokens"].refusal(concat("has ", quotedExcerpt(token), " twice, at ", first, " and ", id));
    }
}

void refuseLists(const GgufKeys& keys, const Kind& kind, const TokenTable& tokens) {
    refuseRepeats(keys, *tokens.vocabulary());
    std::ignore = keys.scores();
    if (kind.hasMerges && keys["pre"].value() != "kimi-k2")
        std::ignore = keys.merges();
}

/// The id that llama.cpp takes for a key. It passes over one that is out of range, with a warning.
std::optional<TokenId> idOf(const GgufKeys& keys, std::string_view name, std::optional<TokenId> fallback = {}) {
    const auto isInRange = [&](int64_t id) { return id >= 0 && std::cmp_less(id, keys.tokens().size()); };
    if (const std::optional<int64_t> stated = integerOf(keys[name].value()); stated && isInRange(*stated))
        return static_cast<TokenId>(*stated);
    return fallback && isInRange(*fallback) ? fallback : std::nullopt;
}

/// A key's place, or that of the default which stands in for it.
Statement placeOf(const Setting& key, std::string value = {}) {
    Statement place = statementOf(key, std::move(value));
    place.isDefault = !key.isSet();
    return place;
}

void addDoubts(const GgufKeys& keys, TokenizerFacts& facts) {
    if (lacksPreTokenizer(keys))
        facts.defects.push_back({.kind = Defect::Kind::NoPreTokenizer,
                                 .settings = {placeOf(keys["pre"], "default"), placeOf(keys["model"], "gpt2")},
                                 .isCertain = false});
    for (const std::string_view name : {"bos_token_id", "eos_token_id", "eot_token_id", "eom_token_id"}) {
        const Setting key = keys[name];
        if (!key.isSet() || idOf(keys, name))
            continue;
        const std::string stated = displayText(key.value());
        facts.defects.push_back(
            {.kind = Defect::Kind::InvalidTokenizer,
             .settings = {placeOf(key, stated)},
             .names = {key.file()},
             .found = concat(key.name(), " is ", stated, ", and there are ", counted(keys.tokens().size(), "token")),
             .isCertain = false});
    }
}

std::vector<TokenId> recognizedStopsOf(const Vocabulary& vocabulary) {
    const auto has = [&](std::string_view text) { return vocabulary.find(text).has_value(); };
    // In gpt-oss and its kin, <|end|> only ends a part of an answer. In Gemma 4, </s> is an HTML tag.
    const bool hasParts = (has("<|call|>") || has("<|calls|>")) && (has("<|return|>") || has("<|flush|>"));
    std::vector<TokenId> ids;
    for (const std::string_view text : kStopTexts) {
        const bool isExempt = (text == "<|end|>" && hasParts) || (text == "</s>" && has("<|tool_response>"));
        if (const std::optional<TokenId> id = vocabulary.find(text); id && !isExempt)
            ids.push_back(*id);
    }
    return ids;
}

void readSpecialTokens(const GgufKeys& keys, const Kind& kind, TokenizerFacts& facts) {
    const auto name = [&](TokenRole role, std::string_view key, std::optional<TokenId> fallback) {
        if (const std::optional<TokenId> id = idOf(keys, key, fallback))
            facts.namedTokens[role] = {.place = placeOf(keys[key]), .id = id};
    };
    name(TokenRole::Bos, "bos_token_id", kind.bos);
    name(TokenRole::Eos, "eos_token_id", kind.eos);
    name(TokenRole::Padding, "padding_token_id", std::nullopt);

    if (kind.model == "bert") // it generates nothing
        return;
    StopTokens stopTokens{.place = placeOf(keys["eos_token_id"]),
                          .recognized = recognizedStopsOf(*facts.tokens->vocabulary())};
    for (const auto id : {idOf(keys, "eos_token_id", kind.eos), idOf(keys, "eot_token_id"), idOf(keys, "eom_token_id")})
        stopTokens.declared.append_range(listOf(id));
    facts.stopTokens = std::move(stopTokens);
}

void readFraming(const GgufKeys& keys, const Kind& kind, TokenizerFacts& facts) {
    constexpr TokenId kBertSeparator = 102;
    const std::optional<bool> startsWithBos = addsBos(keys);
    if (!startsWithBos)
        return;
    StatedFraming framing{.before = placeOf(keys["add_bos_token"]), .after = placeOf(keys["add_eos_token"])};
    if (*startsWithBos)
        framing.tokens.before = listOf(idOf(keys, "bos_token_id", kind.bos));
    if (kind.model == "bert")
        framing.tokens.after = listOf(idOf(keys, "seperator_token_id", kBertSeparator));
    else if (keys["add_eos_token"].flagOr(kind.model == "t5"))
        framing.tokens.after = listOf(idOf(keys, "eos_token_id", kind.eos));
    framing.alternative = framing.tokens;
    if (kind.model == "gemma4") // llama.cpp adds its BOS, whatever the original does
        framing.alternative.before.clear();
    facts.framing = std::move(framing);
}

void readPipeline(const GgufKeys& keys, const Kind& kind, TokenizerFacts& facts) {
    const auto add = [&](std::string_view name) {
        const Setting key = keys[name];
        const std::string value = key.isSet() ? excerptOf(displayText(key.value())) : "default";
        facts.pipeline.push_back({placeOf(key, value), value});
    };
    add(kind.model == "gpt2" ? "pre" : "add_space_prefix");
    add("metaspace.prepend_scheme");
    add("normalizer.nfc");
    add("model");
    facts.merges = kind.hasMerges ? placeOf(keys["merges"], counted(keys.merges().size(), "merge"))
                                  : placeOf(keys["scores"], counted(keys.tokens().size(), "score"));
}

void readTemplates(const GgufKeys& keys, TokenizerFacts& facts) {
    constexpr std::string_view kKey = "tokenizer.chat_template";
    const Setting root = keys.root();
    for (const auto& [key, value] : root.value().items()) {
        const bool isNamed = key.starts_with(concat(kKey, "."));
        if ((key == kKey || isNamed) && value.is_string())
            facts.templates.push_back({isNamed ? key.substr(kKey.size() + 1) : std::string(kDefaultTemplate),
                                       statementOf(root[key], value.get<std::string>())});
    }
    facts.templatePlace = statementOf(root[kKey]);
}

void readKeys(const GgufKeys& keys, TokenizerFacts& facts, const std::stop_token& stop) {
    readTemplates(keys, facts);
    refuseWrongTypes(keys);
    facts.listedTokens = keys.tokens().size();
    facts.source.value = counted(keys.tokens().size(), "token");
    const Kind& kind = kindOf(keys);
    throwIfCancelled(stop);
    facts.tokens = tokenTableOf(keys);
    addDoubts(keys, facts);
    readSpecialTokens(keys, kind, facts);
    readFraming(keys, kind, facts);
    throwIfCancelled(stop);
    facts.attempt(facts.unencodable, [&] {
        refuseLists(keys, kind, *facts.tokens);
        readPipeline(keys, kind, facts);
        facts.encoder.emplace(describeTokenizer(keys, *facts.tokens));
    });
}

} // namespace

TokenizerFacts factsOfGguf(const Checkpoint& checkpoint, const std::stop_token& stop) {
    TokenizerFacts facts{.isGguf = true, .hasTokenizer = true};
    const bool isRead = facts.attempt(facts.unread, [&] {
        const GgufKeys keys(checkpoint);
        const Setting root = keys.root();
        facts.hasTokenizer = hasTokenizer(keys);
        facts.source = statementOf(keys["tokens"], keys["tokens"].isSet() ? "present" : "missing");
        // A model of "none" is one that takes token ids. The keys of a split model may be in a part that is missing.
        facts.standsAlone =
            !keys["model"].isSet() && root["general.type"].value() != "adapter" && checkpoint.problems.empty();
        // These two size their embedding by another key.
        const std::optional<std::string> architecture = wordOf(root["general.architecture"].value());
        facts.needsExactRows = architecture != "eagle3" && architecture != "inkling2";
        if (facts.hasTokenizer)
            readKeys(keys, facts, stop);
    });
    if (!isRead)
        facts.unencodable = facts.unread;
    return facts;
}

} // namespace ql
