#pragma once

#include "engine/pairing/model.h"

namespace ql {

/// For each weight of `reference`, the weight of `candidate` that means the same tensor, or null.
/// Names match if they are equal, or equal but for how the model was wrapped when it was saved.
std::vector<const Weight*> matchNames(const Model& reference, const Model& candidate);

/// The weight that stands in for `name` if `model` ties its head to its embedding and stores just one of the two.
const Weight* findTiedTwin(const Model& model, std::string_view name);

} // namespace ql
