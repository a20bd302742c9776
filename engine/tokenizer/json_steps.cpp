#include "engine/tokenizer/json_steps.h"

#include "engine/core/names.h"
#include "engine/core/text.h"
#include "engine/tokenizer/spelling.h"

namespace ql {
namespace {

constexpr size_t kMaxSteps = 64;
constexpr size_t kMaxPatternBytes = 10'000;
constexpr size_t kMaxInsertedBytes = 16;

constexpr auto kNormalFormNames = std::to_array<std::string_view>({"NFD", "NFC", "NFKD", "NFKC"});
constexpr auto kBehaviorNames =
    std::to_array<std::string_view>({"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"});

/// GPT-2's pattern, which the library builds into its ByteLevel pre-tokenizer.
constexpr std::string_view kByteLevelPattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

using Steps = std::vector<TextStep>;

TextPattern patternOf(const Setting& pattern) {
    if (const Setting regex = pattern["Regex"]; regex.isSet())
        return TextPattern::ofRegex(regex.text(kMaxPatternBytes), regex);
    const Setting literal = pattern["String"];
    return TextPattern::ofLiteral(literal.text(kMaxPatternBytes), literal);
}

void addNormalizer(const Setting& normalizer, Steps& steps) {
    const std::string type = normalizer["type"].text();
    if (const auto form = valueNamed<NormalForm>(kNormalFormNames, type))
        steps.emplace_back(NormalizeStep{*form});
    else if (type == "Prepend")
        steps.emplace_back(PrependStep{.prefix = normalizer["prepend"].text(kMaxInsertedBytes)});
    else if (type == "Replace")
        steps.emplace_back(
            ReplaceStep{patternOf(normalizer["pattern"]), normalizer["content"].text(kMaxInsertedBytes)});
    else
        throw normalizer["type"].unsupported();
}

void addByteLevel(const Setting& byteLevel, Steps& steps) {
    if (byteLevel["add_prefix_space"].flagOr(true))
        steps.emplace_back(PrependStep{.prefix = " ", .skipsIfPresent = true});
    if (byteLevel["use_regex"].flagOr(true))
        steps.emplace_back(SplitStep{TextPattern::ofRegex(kByteLevelPattern, byteLevel)});
    steps.emplace_back(SpellBytesStep{});
}

void addSplit(const Setting& split, Steps& steps) {
    const auto behavior = valueNamed<SplitStep::Behavior>(kBehaviorNames, split["behavior"].text());
    if (!behavior)
        throw split["behavior"].unsupported();
    steps.emplace_back(SplitStep{patternOf(split["pattern"]), *behavior, split["invert"].flagOr(false)});
}

void addDigits(const Setting& digits, Steps& steps) {
    const bool areSingle = digits["individual_digits"].flagOr(false);
    steps.emplace_back(SplitStep{TextPattern::ofRegex(areSingle ? R"(\p{N})" : R"(\p{N}+)", digits)});
}

void addMetaspace(const Setting& metaspace, Steps& steps) {
    if (metaspace["replacement"].text() != kSpaceMark)
        throw metaspace["replacement"].unsupported();
    steps.push_back(markSpacesStep(metaspace));
    // Older files have add_prefix_space in place of a scheme.
    const std::optional<TextStep> prepend = prependSchemeStep(metaspace["prepend_scheme"]);
    if (prepend && metaspace["add_prefix_space"].flagOr(true))
        steps.push_back(*prepend);
    if (metaspace["split"].flagOr(true))
        steps.emplace_back(
            SplitStep{TextPattern::ofLiteral(kSpaceMark, metaspace), SplitStep::Behavior::MergedWithNext});
}

void addPreTokenizer(const Setting& preTokenizer, Steps& steps) {
    const std::string type = preTokenizer["type"].text();
    if (type == "ByteLevel")
        addByteLevel(preTokenizer, steps);
    else if (type == "Split")
        addSplit(preTokenizer, steps);
    else if (type == "Digits")
        addDigits(preTokenizer, steps);
    else if (type == "Metaspace")
        addMetaspace(preTokenizer, steps);
    else
        throw preTokenizer["type"].unsupported();
}

Steps stepsOf(const Setting& stage, std::string_view sequenceKey, void (*addPart)(const Setting&, Steps&)) {
    Steps steps;
    for (const Setting& part : partsOf(stage, sequenceKey)) {
        addPart(part, steps);
        if (steps.size() > kMaxSteps)
            throw stage.error(concat("has more steps than the limit of ", kMaxSteps));
    }
    return steps;
}

} // namespace

std::vector<Setting> partsOf(const Setting& stage, std::string_view sequenceKey) {
    if (!stage.isSet())
        return {};
    if (stage["type"].text() != "Sequence")
        return {stage};
    std::vector<Setting> parts;
    for (const Setting& item : stage[sequenceKey].items())
        std::ranges::move(partsOf(item, sequenceKey), std::back_inserter(parts));
    return parts;
}

std::vector<TextStep> stepsOfNormalizer(const Setting& normalizer) {
    return stepsOf(normalizer, "normalizers", addNormalizer);
}

std::vector<TextStep> stepsOfPreTokenizer(const Setting& preTokenizer) {
    return stepsOf(preTokenizer, "pretokenizers", addPreTokenizer);
}

} // namespace ql
