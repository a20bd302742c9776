#pragma once

#include "engine/planner/estimate.h"

namespace ql {

/// Reads "4.5" or "4.5 bpw" as bits per weight, and "3.2GB", "700 MiB" and the like as a size. "Q4_K_M" is the size of
/// that stock mix. Throws Error.
uint64_t budgetOf(const PlanSpace& space, std::string_view text);

/// Throws Error, which says the least size, if no plan fits, whatever a simulation will find.
void checkFits(const PlanSpace& space, const Plan& start, TypeSet allowed, uint64_t budgetBytes);

/// Chooses types for the layers that are not pinned, keeping fused groups equal.
class Suggester {
public:
    /// `allowed` is kept to wherever a layer can have one of those types.
    Suggester(const PlanSpace& space, Plan start, TypeSet allowed, uint64_t budgetBytes);

    /// The plan of least damage that this method finds. Throws Error, which says the least size, if none fits.
    [[nodiscard]] Plan best() const;
    /// Size and damage, from the smallest plan to the largest.
    [[nodiscard]] std::vector<Estimate> curve() const;

private:
    friend void checkFits(const PlanSpace& space, const Plan& start, TypeSet allowed, uint64_t budgetBytes);
    /// The head and the embedding get no less than in `floor`.
    Suggester(const PlanSpace& space, Plan start, TypeSet allowed, uint64_t budgetBytes,
              const std::optional<NamedPlan>& floor);
    struct Option {
        TypeId type;
        uint64_t bytes;
        double damage;
    };
    /// The free layers of a fused group.
    struct Unit {
        std::vector<size_t> layers;
        std::vector<Option> options; ///< each is larger and does less damage than the one before
    };
    struct Step {
        size_t unit;
        size_t from;
        size_t to;
        double gain; ///< per byte
    };

    /// An option for each unit, and what they add up to.
    struct Selection {
        std::vector<size_t> options;
        uint64_t bytes = 0;
        double damage = 0;
    };

    void addUnit(const std::vector<size_t>& members, TypeSet allowed, const std::optional<NamedPlan>& floor);
    void addSteps(size_t unit);
    /// Does nothing, and returns false, if it would not fit.
    bool choose(Selection& selection, size_t unit, size_t option) const;
    /// Spends what is left of the budget on all units but the `fixed` ones.
    void spendTheRest(Selection& selection, std::span<const size_t> fixed) const;
    [[nodiscard]] Selection smallest() const;
    [[nodiscard]] std::vector<size_t> largestUnits() const;
    [[nodiscard]] Plan planOf(const std::vector<size_t>& options) const;

    const PlanSpace& m_space;
    Plan m_start;
    uint64_t m_budget;
    std::vector<Unit> m_units;
    std::vector<Step> m_steps; ///< along each unit's convex hull, best first
};

} // namespace ql
