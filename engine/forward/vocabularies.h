#pragma once

#include "engine/forward/network.h"

namespace ql {

/// A model, and how it spells each token; no spellings if it has no tokenizer.
struct SpelledModel {
    const Network& network;
    const std::vector<std::string>& spellings;
};

/// The number of tokens over which two models' predictions are compared. Throws Error if the candidate has another
/// vocabulary.
int64_t sharedVocabulary(const SpelledModel& reference, const SpelledModel& candidate, const Batch& batch);

} // namespace ql
