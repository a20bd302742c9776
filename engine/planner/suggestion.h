#pragma once

#include "engine/planner/estimate.h"

namespace ql {

/// Reads "4.5" or "4.5 bpw" as bits per weight, and "3.2GB", "700 MiB" and the like as a size. Throws Error.
uint64_t budgetOf(const PlanSpace& space, std::string_view text);

/// Chooses types for the layers that are not pinned, keeping fused groups equal.
class Suggester {
public:
    /// `allowed` is kept to wherever a layer can have one of those types.
    Suggester(const PlanSpace& space, Plan start, TypeSet allowed);

    /// The plan of least damage that this method finds. Throws Error, which says the least size, if none fits.
    [[nodiscard]] Plan within(uint64_t bytes) const;
    /// Size and damage, from the smallest plan to the largest.
    [[nodiscard]] std::vector<Estimate> curve() const;

private:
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

    void addUnit(const std::vector<size_t>& members, TypeSet allowed);
    [[nodiscard]] Plan planOf(const std::vector<size_t>& options) const;

    const PlanSpace& m_space;
    Plan m_start;
    std::vector<Unit> m_units;
    std::vector<Step> m_steps; ///< along each unit's convex hull, best first
};

} // namespace ql
