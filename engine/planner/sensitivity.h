#pragma once

#include "engine/core/name_parts.h"
#include "engine/pairing/architecture.h"

#include <set>

namespace ql {

/// How much the error of a layer matters to the model's output: resources/planner/sensitivity.json.
class Sensitivities {
public:
    /// Call it for every tensor first, so that it knows the numbers of blocks and experts.
    void count(const NameParts& place);
    /// The KL divergence that a unit of relative squared error causes. Without `hasHead`, the embedding is the head
    /// too.
    double of(const Recipe& recipe, const NameParts& place, bool hasHead);

    /// Those that of() was asked for, and had to borrow another kind's figure for.
    [[nodiscard]] const std::set<std::string>& unmeasuredKinds() const { return m_unmeasured; }

private:
    std::map<std::string, int> m_blocksOfStack;
    int m_experts = 1;
    std::set<std::string> m_unmeasured;
};

} // namespace ql
