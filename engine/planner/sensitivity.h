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
    /// The KL divergence that a unit of relative squared error causes; for the head, see headSensitivity().
    double of(const Recipe& recipe, const NameParts& place);

    /// Those that of() was asked for, and had to borrow another kind's figure for.
    [[nodiscard]] const std::set<std::string>& unmeasuredKinds() const { return m_unmeasured; }

private:
    std::map<std::string, int> m_blocksOfStack;
    int m_experts = 1;
    std::set<std::string> m_unmeasured;
};

/// Heads differ fifty times between models, so no table serves. Noise of variance v in the weights gives each logit
/// noise of variance v |h|², and the divergence is half of that. The final norm's gains give the hidden state h.
double headSensitivity(double meanSquaredWeight, const std::vector<float>& finalGains);

} // namespace ql
