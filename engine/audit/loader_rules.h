#pragma once

#include "engine/audit/declared_model.h"

namespace ql {

/// What llama.cpp or transformers refuses in a model's settings, although the forward pass would do without it. The
/// model has hyperparameters.
std::vector<Problem> brokenLoaderRules(const DeclaredModel& declared);

} // namespace ql
