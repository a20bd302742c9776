#pragma once

#include "engine/tokenizer/text_steps.h"

// Reads the stages of a tokenizer.json. Each function throws Error.
namespace ql {

/// A stage is null, one part, or a Sequence that lists further stages under `sequenceKey`.
std::vector<Setting> partsOf(const Setting& stage, std::string_view sequenceKey);

std::vector<TextStep> stepsOfNormalizer(const Setting& normalizer);
std::vector<TextStep> stepsOfPreTokenizer(const Setting& preTokenizer);

} // namespace ql
