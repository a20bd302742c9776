#pragma once

#include "engine/core/pattern.h"
#include "engine/pairing/layouts.h"
#include "engine/pairing/operand.h"

#include <map>

namespace ql {

/// What a tensor holds, in terms that both kinds of checkpoint share: parts with GGUF's names, which have a row per
/// output, and the order and values that they have in the Hugging Face original.
struct Recipe {
    struct Part {
        std::string name;
        std::optional<Step::Kind> rowOrder; ///< absent if the rows are in order
    };

    std::vector<Part> parts; ///< empty for a tensor that the tables do not know
    std::string split;
    bool isTransposed = false;
    std::optional<Step::Kind> columnOrder;
    std::optional<Step::Kind> valueChange;
    bool mayBePadded = false;
};

/// A recipe, and where in the model it is.
struct PlacedRecipe {
    const Recipe* recipe = nullptr;
    std::string place;

    /// The `place` of the tensors of a block, or of one of its experts.
    static std::string placeOf(std::optional<int64_t> block, std::optional<int64_t> expert);

    /// Equal for the same part in any checkpoint.
    [[nodiscard]] std::string keyOf(size_t part) const { return place + recipe->parts[part].name; }
};

/// The tables of resources/pairing/architectures.json that apply to one model.
class Architecture {
public:
    explicit Architecture(const Checkpoint& checkpoint, bool involvesGguf = true);

    /// False if it is not in the tables, so that only the common names apply.
    [[nodiscard]] bool isKnown() const { return m_isKnown; }
    [[nodiscard]] const std::string& name() const { return m_name; }
    [[nodiscard]] const Sizes& sizes() const { return m_sizes; }

    /// The recipe lives as long as this object.
    PlacedRecipe recipeOf(const std::string& tensorName, bool isGguf, bool isFromBank = false);

private:
    struct Rule {
        Pattern match;
        Recipe recipe;
        bool isConverted = false; ///< a source tensor that is in GGUF's order already
        bool isForBanks = false;
    };
    using Table = std::vector<std::pair<Pattern, Step::Kind>>;

    void addTrait(const Json& trait, const ModelConfig& config);
    [[nodiscard]] Recipe findRecipe(std::string_view kind, bool isInBlock, bool isGguf, bool isFromBank) const;

    std::string m_name;
    bool m_isKnown = false;
    Sizes m_sizes;
    Pattern m_textStacks;
    std::vector<Rule> m_outsideRules;
    std::vector<Rule> m_blockRules;
    std::vector<Rule> m_ggufRules;
    Table m_rowOrders;
    Table m_columnOrders;
    Table m_valueChanges;
    Table m_padded;
    std::map<std::tuple<std::string, bool, bool, bool>, Recipe> m_recipes;
};

} // namespace ql
