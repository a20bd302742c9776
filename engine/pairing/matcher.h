#pragma once

#include "engine/pairing/assembler.h"

namespace ql {

/// Finds one candidate's counterpart of each of the reference's units: by name, and then by what they hold.
class Matcher {
public:
    Matcher(const Model& reference, const std::vector<Unit>& wanted, const Model& candidate);

    /// True if the two are matrices that differ in padding rows only.
    bool differInPadding(const std::string& name, const Operand& reference, const Operand& candidate);

    std::vector<Unit> units;      ///< the candidate's
    std::vector<Operand> matches; ///< one per wanted unit; without a weight if there is none
    std::vector<bool> isUsed;     ///< one per unit
    std::string note;

private:
    Architecture& architecture();
    void matchByName();
    void transposeConv1d();
    PlacedRecipe recipeOf(const Unit& unit, const Model& model);
    void matchByParts();
    Operand putTogether(const Unit& wanted, const Recipe& recipe, const std::vector<Ingredient>& sources);

    const Model& m_reference;
    const std::vector<Unit>& m_wanted;
    const Model& m_candidate;
    std::optional<Architecture> m_architecture;
};

} // namespace ql
