// Encodes the same texts with two tokenizers of one vocabulary, and finds the setting that makes their ids differ.

#include "engine/audit/tokenizer/checks.h"
#include "engine/audit/tokenizer/statements.h"
#include "engine/core/text.h"

#include <ranges>

namespace ql {
namespace {

using Effect = Difference::Effect;

/// Sound copies of one tokenizer are known to differ on all but plain text.
enum class Feature : uint8_t { Plain, Spaces, SpacesBeforeDigit, CombiningMarks };

struct Sample {
    std::string_view text;
    Feature feature = Feature::Plain;
};

/// Each is short, so that a difference can show it whole.
constexpr auto kSamples = std::to_array<Sample>({
    {"The quick brown fox jumps over the lazy dog."},
    {"I'm sure they've said it's fine, haven't they?"},
    {"WE'LL SEE: 'The' isn't 'the', O'Reilly'd say."},
    {"In 2024, 1234567 people paid $3.50 (or 12%)."},
    {"x86_64 0xFF 1e-5 v2.10.3 100000 7"},
    {"camelCaseName HTTPServer snake_case well-known"},
    {"if(a[i]>=b){return f(x,\"y\");}//done"},
    {"https://example.org/a/b?c=d&e#f ~/.config"},
    {"Wait... what?! -- **bold** a+b=c;\n/path"},
    {"One line.\nThe next:\r\nthe last"},
    {"Caf\u00e9 na\u00efve \u00dcber se\u00f1or \u201cquoted\u201d"},
    {"Привет, мир! Γειά σου"},
    {"你好，世界。今日は晴れです 안녕하세요"},
    {"नमस्ते दुनिया สวัสดี مرحبا"},
    {"Done \U0001F680\U0001F44D\U0001F3FD \u2764\uFE0F m² \uFB01n"},
    {" a  b   c    d ", Feature::Spaces},
    {"a\n\nb\n\n\n c \n\td\t\te", Feature::Spaces},
    {"def f(x):\n    if x:\n        return x\n", Feature::Spaces},
    {"a  1\n    22 ١٢٣ ½", Feature::SpacesBeforeDigit},
    {"Cafe\u0301 nai\u0308ve U\u0308ber", Feature::CombiningMarks},
});

bool isKnownToDiffer(Feature feature, const TokenizerPair& pair) {
    // transformers 5 saves SmolLM2 without its split at digits, and Llama 2 with other rules for a first space.
    const bool isRebuilt = pair.own.isRebuilt || pair.reference.isRebuilt;
    const bool hasGguf = pair.own.isGguf || pair.reference.isGguf;
    const bool hasSpaceMarks = !pair.reference.encoder->isByteLevel();
    switch (feature) {
    case Feature::Plain: return false;
    case Feature::SpacesBeforeDigit: return isRebuilt || (hasSpaceMarks && hasGguf);
    case Feature::Spaces: return hasSpaceMarks && (isRebuilt || hasGguf);
    case Feature::CombiningMarks: return isRebuilt || hasGguf; // earlier converters dropped the normalizer
    }
    return false;
}

/// A text for each of the first merges that only one side has. Fixed texts would meet few of them.
std::vector<std::string> textsOfChangedMerges(const Encoder& own, const Encoder& reference) {
    constexpr size_t kMostTokens = 64;
    // A digit in front keeps out the rules for a first space.
    const std::string_view start = reference.isByteLevel() ? "" : "1";
    std::vector<std::string> texts;
    for (const auto& [having, lacking] : {std::pair{&reference, &own}, std::pair{&own, &reference}}) {
        for (const TokenId token : having->merges().resultsMissingIn(lacking->merges(), kMostTokens))
            texts.push_back(concat(start, having->bytesOf(token)));
    }
    return texts;
}

/// A text, and the ids of each side from the first that differs.
struct Divergence {
    std::string text;
    bool isAtStart = false;
    std::vector<TokenId> own;
    std::vector<TokenId> reference;
};

std::optional<Divergence> divergenceOn(std::string_view text, const TokenizerPair& pair) {
    constexpr size_t kIdsShown = 3;
    const std::vector<TokenId> own = pair.own.encoder->encode(text);
    const std::vector<TokenId> reference = pair.reference.encoder->encode(text);
    if (own == reference)
        return std::nullopt;
    const auto same = std::ranges::mismatch(own, reference).in1 - own.begin();
    const auto rest = std::views::drop(same) | std::views::take(kIdsShown) | std::ranges::to<std::vector>();
    return Divergence{std::string(text), same == 0, own | rest, reference | rest};
}

/// The settings to blame for other ids.
Difference causeOf(const TokenizerPair& pair, bool blamesMerges) {
    const TokenizerFacts& own = pair.own;
    const TokenizerFacts& reference = pair.reference;
    if (blamesMerges)
        return {.topic = Difference::Topic::TokenIds, .own = own.merges, .reference = reference.merges};
    if (pair.isConversion())
        return {.topic = Difference::Topic::PreTokenizer,
                .own = own.pipeline.front().statement,
                .reference = reference.pipeline.front().statement};
    for (const auto& [ownSetting, referenceSetting] : std::views::zip(own.pipeline, reference.pipeline)) {
        if (ownSetting.whole != referenceSetting.whole)
            return {.topic = Difference::Topic::PreTokenizer,
                    .own = ownSetting.statement,
                    .reference = referenceSetting.statement};
    }
    return {.topic = Difference::Topic::TokenIds, .own = own.source, .reference = reference.source};
}

/// The pipeline in tokenizer.json is of no account to transformers where a class builds its own.
bool mayPassOverPipeline(const TokenizerPair& pair) {
    const TokenizerFacts& own = pair.own;
    return !own.buildingClass.empty() && (!own.isRebuilt || own.buildingClass == pair.reference.buildingClass);
}

/// Mistral has published tokenizer.json files with another model's pattern, which transformers warns of. Their GGUFs
/// have the right one.
bool correctsMistral(const TokenizerPair& pair) {
    const TokenizerFacts& gguf = pair.own.isGguf ? pair.own : pair.reference;
    const std::string& name = gguf.pipeline.front().whole;
    return pair.isConversion() && (name == "tekken" || name == "pixtral") && gguf.tokens->find("[INST]");
}

Effect effectOfOtherIds(Difference::Topic topic, const TokenizerPair& pair) {
    if (topic != Difference::Topic::PreTokenizer)
        return Effect::ChangesOutput;
    if (correctsMistral(pair))
        return Effect::Intended;
    return mayPassOverPipeline(pair) ? Effect::Unknown : Effect::ChangesOutput;
}

Difference differenceOf(const Divergence& divergence, const TokenizerPair& pair, bool blamesMerges) {
    Difference difference = causeOf(pair, blamesMerges);
    difference.effect = effectOfOtherIds(difference.topic, pair);
    const auto addIds = [&](Statement& statement, std::span<const TokenId> ids, const TokenTable* table) {
        statement.value += concat(", which gives ", shownTokens(ids, table),
                                  divergence.isAtStart ? " for \"" : " in \"", excerptOf(divergence.text), '"');
    };
    addIds(difference.own, divergence.own, pair.ownTable);
    addIds(difference.reference, divergence.reference, pair.referenceTable);
    return difference;
}

/// Two GGUFs can be told apart even where a name is not known here.
std::vector<Difference> differencesOfNames(const TokenizerPair& pair) {
    const auto nameOf = [](const TokenizerFacts& facts) {
        const bool hasName = !facts.pipeline.empty() && facts.pipeline.front().statement.key == "tokenizer.ggml.pre";
        return hasName ? &facts.pipeline.front().statement : nullptr;
    };
    const Statement* own = nameOf(pair.own);
    const Statement* reference = nameOf(pair.reference);
    if (!own || !reference || own->value == reference->value)
        return {};
    return {{Difference::Topic::PreTokenizer, Effect::Unknown, *own, *reference}};
}

} // namespace

std::vector<Difference> probeDifferences(const TokenizerPair& pair) {
    if (!pair.own.encoder || !pair.reference.encoder)
        return differencesOfNames(pair);
    const Encoder& own = *pair.own.encoder;
    const Encoder& reference = *pair.reference.encoder;
    const bool blamesMerges = own.merges().differsFrom(reference.merges());

    std::optional<Difference> harmless;
    for (const Sample& sample : kSamples) {
        const std::optional<Divergence> divergence = divergenceOn(sample.text, pair);
        if (!divergence)
            continue;
        Difference difference = differenceOf(*divergence, pair, blamesMerges);
        if (!isKnownToDiffer(sample.feature, pair))
            return {difference};
        difference.effect = Effect::Intended;
        harmless = harmless.value_or(difference);
    }
    if (blamesMerges) {
        for (const std::string& text : textsOfChangedMerges(own, reference)) {
            if (const std::optional<Divergence> divergence = divergenceOn(text, pair))
                return {differenceOf(*divergence, pair, blamesMerges)};
        }
    }
    return harmless ? std::vector{*harmless} : std::vector<Difference>();
}

} // namespace ql
