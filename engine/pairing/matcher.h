#pragma once

#include "engine/pairing/assembler.h"

namespace ql {

/// Finds one candidate's counterpart of each of the reference's units: by name, and then by what they hold.
class Matcher {
public:
    Matcher(const Model& reference, const std::vector<Unit>& wanted, const Model& candidate);

    /// The shape that both have, if they differ in padding only.
    std::optional<Shape> shapeWithoutPadding(const std::string& name, const Operand& reference,
                                             const Operand& candidate);

    std::vector<Unit> units;      ///< the candidate's
    std::vector<Operand> matches; ///< one per wanted unit; without a weight if there is none
    std::vector<bool> isUsed;     ///< one per unit
    std::string note;

private:
    Architecture& architecture();
    /// llama.cpp's converter drops the rows of an embedding that no token has.
    bool differInVocabulary(const std::string& name, const Shape& theirs, const Shape& ours);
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
