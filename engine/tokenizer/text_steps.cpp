#include "engine/tokenizer/text_steps.h"

#include "engine/core/text.h"
#include "engine/tokenizer/spelling.h"

namespace ql {
namespace {

bool joinsPrevious(SplitStep::Behavior behavior, bool followsDelimiter, bool isDelimiter) {
    switch (behavior) {
    case SplitStep::Behavior::MergedWithPrevious: return isDelimiter && !followsDelimiter;
    case SplitStep::Behavior::MergedWithNext: return followsDelimiter && !isDelimiter;
    case SplitStep::Behavior::Contiguous: return isDelimiter == followsDelimiter;
    default: return false;
    }
}

/// Applies a step to one piece, and adds what comes of it to `results`.
struct StepRunner {
    const TextPiece& piece;
    std::vector<TextPiece>& results;
    const std::stop_token& stop;

    void rewriteAs(std::string text) const { results.push_back({std::move(text), piece.startsText}); }

    void operator()(const NormalizeStep& step) const { rewriteAs(inNormalForm(piece.text, step.form)); }

    void operator()(const SpellBytesStep& /*step*/) const { rewriteAs(byteLevelSpelling(piece.text)); }

    void operator()(const PrependStep& step) const {
        const bool isPresent = step.skipsIfPresent && piece.text.starts_with(step.prefix);
        const bool isPastStart = step.onlyAtStartOfText && !piece.startsText;
        rewriteAs(isPresent || isPastStart ? piece.text : step.prefix + piece.text);
    }

    void operator()(const ReplaceStep& step) const {
        std::string text;
        for (const TextPattern::Stretch& stretch : step.pattern.stretchesOf(piece.text, stop))
            text += stretch.isMatch ? step.replacement : stretch.text;
        rewriteAs(std::move(text));
    }

    void operator()(const SplitStep& step) const {
        const size_t earlierResults = results.size();
        bool followsDelimiter = false;
        for (const TextPattern::Stretch& stretch : step.pattern.stretchesOf(piece.text, stop)) {
            const bool isDelimiter = stretch.isMatch != step.isInverted;
            const bool hasPrevious = results.size() > earlierResults;
            const bool startsText = piece.startsText && stretch.text.data() == piece.text.data();
            if (hasPrevious && joinsPrevious(step.behavior, followsDelimiter, isDelimiter))
                results.back().text += stretch.text;
            else if (!isDelimiter || step.behavior != SplitStep::Behavior::Removed)
                results.push_back({std::string(stretch.text), startsText});
            followsDelimiter = isDelimiter;
        }
    }
};

} // namespace

TextStep markSpacesStep(const Setting& origin) {
    return ReplaceStep{TextPattern::ofLiteral(" ", origin), std::string(kSpaceMark)};
}

std::optional<TextStep> prependSchemeStep(const Setting& scheme) {
    const std::string name = scheme.isSet() ? scheme.text() : "always";
    if (name == "never")
        return std::nullopt;
    if (name != "always" && name != "first")
        throw scheme.unsupported();
    return PrependStep{.prefix = std::string(kSpaceMark), .skipsIfPresent = true, .onlyAtStartOfText = name == "first"};
}

std::vector<TextPiece> applySteps(const std::vector<TextStep>& steps, TextPiece piece, std::string_view file,
                                  const std::stop_token& stop) {
    // NFKC makes at most 11 bytes of one, and the byte-level alphabet doubles that.
    constexpr size_t kMostGrowth = 32;
    const size_t mostBytes = kMostGrowth * piece.text.size();
    std::vector<TextPiece> pieces;
    if (!piece.text.empty())
        pieces.push_back(std::move(piece));
    for (const TextStep& step : steps) {
        throwIfCancelled(stop);
        std::vector<TextPiece> results;
        for (const TextPiece& each : pieces)
            std::visit(StepRunner{each, results, stop}, step);
        std::erase_if(results, [](const TextPiece& result) { return result.text.empty(); });
        size_t byteCount = 0;
        for (const TextPiece& result : results)
            byteCount += result.text.size();
        if (byteCount > mostBytes)
            throw Error(file, concat("its tokenizer makes the text more than ", kMostGrowth, " times as long"));
        pieces = std::move(results);
    }
    return pieces;
}

} // namespace ql
