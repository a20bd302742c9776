#pragma once

#include "engine/planner/plan_space.h"
#include "engine/report/report.h"

namespace ql {

/// A choice for each layer of a PlanSpace.
struct Plan {
    struct Choice {
        TypeId type = 0;
        bool isPinned = false; ///< a suggestion leaves it as it is

        bool operator==(const Choice&) const = default;
    };

    std::vector<Choice> choices;

    bool operator==(const Plan&) const = default;
};

/// A plan and what to call it: a stock mix, or the types of an open file.
struct NamedPlan {
    std::string name;
    Plan plan;
    /// It is a stock mix or a file, and so lacks what a plan adds to the importance matrix.
    bool isMadeElsewhere = false;
};

/// The quantized type that most of its layers have, among `types`.
TypeId commonestType(const PlanSpace& space, const Plan& plan, TypeSet types = ~TypeSet{0});

/// Q4_K, or 4 bits in the largest groups that all layers allow.
TypeId usualType(const PlanSpace& space);
/// What a suggestion from `start` chooses among unless it is told otherwise: all that the servers load without the
/// result being edited.
TypeSet usualTypes(const PlanSpace& space, const Plan& start);
/// `wanted`, or the type nearest to it that the layer's rows allow.
TypeId nearestPossible(const PlanSpace& space, const PlanLayer& layer, TypeId wanted);

Plan uniformPlan(const PlanSpace& space, TypeId type);
/// The same, with a name.
NamedPlan uniformStart(const PlanSpace& space, TypeId type);
/// The types that one of the report's candidates has, or those nearest to them.
Plan planOfCandidate(const PlanSpace& space, const Report& report, CandidateId candidate);
NamedPlan startOfCandidate(const PlanSpace& space, const Report& report, CandidateId candidate);
/// Those of the candidates that this quantizer could have made.
std::vector<NamedPlan> plansOfCandidates(const PlanSpace& space, const Report& report);

/// Sets and pins some layers. Returns how many had to get another type.
size_t setType(const PlanSpace& space, const std::vector<size_t>& layers, TypeId type, Plan& plan);
/// The layers whose name holds a match of `pattern`. Throws Error for a bad one.
std::vector<size_t> layersMatching(const PlanSpace& space, std::string_view pattern);

} // namespace ql
