#include "engine/audit/file_audit.h"
#include "engine/core/text.h"
#include "engine/report/gguf_recipes.h"

#include <locale>
#include <map>

namespace ql {
namespace {

/// The weights of a GGUF's matrices, by their type and the length of their rows.
class StoredTypes {
public:
    explicit StoredTypes(const Model& model) {
        for (const Weight& weight : model.weights()) {
            if (weight.shape && squeezed(*weight.shape).size() > 1)
                m_weights[{weight.scheme.name(), weight.shape->back()}] += elementCount(*weight.shape);
        }
    }

    /// Those in the recipe's main type, or in what that falls back to.
    [[nodiscard]] int64_t weightsOf(const GgufRecipe& recipe) const {
        int64_t sum = 0;
        for (const auto& [kind, weights] : m_weights) {
            const auto& [type, width] = kind;
            sum += type == recipe.mainType || recipe.fallsBackTo(type, width) ? weights : 0;
        }
        return sum;
    }

    /// Publishers name their own mixes after a recipe of about that width, so any type of that width will do.
    [[nodiscard]] bool mayBeCalled(const GgufRecipe& recipe) const {
        return weightsOf(recipe) > 0 || std::ranges::any_of(allGgufRecipes(), [&](const GgufRecipe& other) {
                   const auto isOwn = [&](const auto& item) { return item.first.first == other.mainType; };
                   return other.nominalBits == recipe.nominalBits && std::ranges::any_of(m_weights, isOwn);
               });
    }

    /// Empty if it has no matrices.
    [[nodiscard]] std::string mainType() const {
        std::map<std::string, int64_t> weightsByType;
        for (const auto& [kind, weights] : m_weights)
            weightsByType[kind.first] += weights;
        const auto most = std::ranges::max_element(weightsByType, {}, [](const auto& item) { return item.second; });
        return most == weightsByType.end() ? "" : most->first;
    }

private:
    std::map<std::pair<std::string, int64_t>, int64_t> m_weights;
};

/// A recipe that a file's name gives, and its spelling there.
struct NamedRecipe {
    const GgufRecipe* recipe;
    std::string word;
};

/// Both are in upper case. No letter or digit may touch the word.
bool hasWord(std::string_view name, std::string_view word) {
    const auto isOfWord = [&](size_t at) { return at < name.size() && std::isalnum(name[at], std::locale::classic()); };
    for (size_t at = name.find(word); at != std::string_view::npos; at = name.find(word, at + 1)) {
        if ((at == 0 || !isOfWord(at - 1)) && !isOfWord(at + word.size()))
            return true;
    }
    return false;
}

/// The usual one first.
std::vector<std::string> spellingsOf(const GgufRecipe& recipe) {
    // This leaves out the size of a mix, of which publishers have their own: Q4_K_XL.
    if (recipe.mainType.ends_with("_K") || recipe.name.ends_with("_MOE"))
        return {std::string(recipe.mainType)};
    if (recipe.name.starts_with('F'))
        return {std::string(recipe.name), concat("FP", recipe.nominalBits)};
    return {std::string(recipe.name)};
}

/// A name may give several, such as the type of its source and its own.
std::vector<NamedRecipe> recipesNamedIn(const std::string& fileName) {
    const std::string name = upperCase(fileName);
    std::vector<NamedRecipe> named;
    for (const GgufRecipe& recipe : allGgufRecipes()) {
        const std::vector<std::string> spellings = spellingsOf(recipe);
        if (std::ranges::any_of(spellings, [&](const std::string& word) { return hasWord(name, word); }))
            named.push_back({&recipe, spellings.front()});
    }
    return named;
}

} // namespace

void auditTypeName(const Model& model, Audit& audit) {
    // A type that is not known may be the very one that it is named for.
    if (std::ranges::any_of(model.weights(), [](const Weight& weight) { return static_cast<bool>(weight.problem); }) ||
        !model.checkpoint().problems.empty())
        return;
    const StoredTypes stored(model);
    if (stored.mainType().empty())
        return;
    const std::string& file = model.checkpoint().files.front()->name;
    const GgufRecipe* stated = ggufRecipeOf(model.checkpoint().metadata);
    const std::vector<NamedRecipe> named = recipesNamedIn(file);

    // Where the name and the key disagree, the tensors decide between them.
    const auto isWrong = [&](const NamedRecipe& own) {
        const bool keyFitsBetter = stated != nullptr && stored.weightsOf(*own.recipe) < stored.weightsOf(*stated);
        return keyFitsBetter || !stored.mayBeCalled(*own.recipe);
    };
    Defect defect{.kind = Defect::Kind::MisnamedType, .found = stored.mainType(), .isCertain = false};
    if (!named.empty() && std::ranges::all_of(named, isWrong))
        defect.settings.push_back({.file = file, .value = named.front().word});
    if (stated != nullptr && !stored.mayBeCalled(*stated))
        defect.settings.push_back({.file = file, .key = "general.file_type", .value = std::string(stated->name)});
    if (!defect.settings.empty())
        audit.defects.push_back(std::move(defect));
}

} // namespace ql
