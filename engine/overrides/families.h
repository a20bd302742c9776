#pragma once

#include "engine/overrides/overrides.h"

namespace ql {

/// Rules that are one to a reader: a pattern with the names that auto-round expanded it into, or names that differ only
/// in their block and expert.
struct RuleFamily {
    Rule total;                ///< its key stands for all of them
    std::vector<size_t> rules; ///< the first is the pattern, if there is one
};

/// In the order of their first rules.
std::vector<RuleFamily> familiesOf(const Overrides& overrides);

/// "0-3,7".
std::string rangesText(const std::vector<int>& sortedNumbers);

} // namespace ql
