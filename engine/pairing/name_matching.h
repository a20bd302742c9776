#pragma once

#include "engine/pairing/operand.h"

namespace ql {

/// For each unit of `reference`, the index of the unit of `candidate` that means the same tensor, if any.
/// Names match if they are equal, or equal but for how the model was wrapped when it was saved.
std::vector<std::optional<size_t>> matchNames(const std::vector<Unit>& reference, const std::vector<Unit>& candidate);

/// The weight that stands in for `name` if `model` ties its head to its embedding and stores just one of the two.
const Weight* findTiedTwin(const Model& model, std::string_view name);

/// The first weight that has one of `names`, under any wrappers; null if there is none.
const Weight* findListed(const Model& model, const std::vector<std::string>& names);

} // namespace ql
