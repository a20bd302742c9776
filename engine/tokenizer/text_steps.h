#pragma once

#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/text_pattern.h"

#include <variant>

// What happens to a text before BPE sees it. Every normalizer and pre-tokenizer is one or more of these steps.
namespace ql {

struct NormalizeStep {
    NormalForm form = NormalForm::Nfc;
};

struct PrependStep {
    std::string prefix;
    bool skipsIfPresent = false;
    bool onlyAtStartOfText = false;
};

struct ReplaceStep {
    TextPattern pattern;
    std::string replacement;
};

struct SplitStep {
    /// What becomes of a delimiter.
    enum class Behavior : uint8_t { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };

    TextPattern pattern;
    Behavior behavior = Behavior::Isolated;
    /// The delimiters are what lies between the matches.
    bool isInverted = false;
};

/// Rewrites each byte in the alphabet of byte-level BPE.
struct SpellBytesStep {};

using TextStep = std::variant<NormalizeStep, PrependStep, ReplaceStep, SplitStep, SpellBytesStep>;

/// The step that writes spaces as SentencePiece does.
TextStep markSpacesStep(const Setting& origin);
/// The step that puts a space mark in front as `scheme` says: "always", "first", or "never", for which there is none.
std::optional<TextStep> prependSchemeStep(const Setting& scheme);

struct TextPiece {
    std::string text;
    bool startsText = false;
};

/// The pieces that the steps make of `piece`, none of them empty. Throws an Error that names `file` if the steps blow
/// the text up.
std::vector<TextPiece> applySteps(const std::vector<TextStep>& steps, TextPiece piece, std::string_view file,
                                  const std::stop_token& stop);

} // namespace ql
