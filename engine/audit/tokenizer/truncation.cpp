// A tokenizer that is saved after calibration keeps the length to which it last cut or padded a text.

#include "engine/audit/tokenizer/checks.h"

namespace ql {
namespace {

using Effect = Difference::Effect;

/// Nothing if the two agree.
std::optional<Difference> differenceOf(const std::optional<LengthSetting>& own,
                                       const std::optional<LengthSetting>& reference) {
    if (!own || !reference || own->tokens == reference->tokens)
        return std::nullopt;
    const bool isStricter = own->tokens && (!reference->tokens || own->tokens < reference->tokens);
    return Difference{Difference::Topic::Truncation, isStricter ? Effect::ChangesUse : Effect::Intended, own->statement,
                      reference->statement};
}

} // namespace

std::vector<Difference> truncationDifferences(const TokenizerPair& pair) {
    const std::optional<Difference> cut = differenceOf(pair.own.truncation, pair.reference.truncation);
    const std::optional<Difference> padded = differenceOf(pair.own.padding, pair.reference.padding);
    // One call sets both, so that the graver of the two stands for it.
    if (cut && (!padded || cut->effect <= padded->effect))
        return {*cut};
    return padded ? std::vector{*padded} : std::vector<Difference>();
}

} // namespace ql
