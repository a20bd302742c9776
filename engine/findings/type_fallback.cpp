// type-fallback.

#include "engine/findings/inspection.h"
#include "engine/report/gguf_recipes.h"
#include "engine/report/metrics.h"
#include "engine/report/model_facts.h"

#include <set>

namespace ql {
namespace {

constexpr int kSuperBlock = 256;

bool needsSuperBlocks(const GgufRecipe& recipe) {
    return recipe.blockType() != nullptr && recipe.blockType()->values == kSuperBlock;
}

/// A mix has several types, so that what any of them falls back to counts.
bool isFallback(const Storage& storage, int64_t width) {
    return std::ranges::any_of(allGgufRecipes(), [&](const GgufRecipe& recipe) {
        return needsSuperBlocks(recipe) && recipe.fallsBackTo(storage.format, width);
    });
}

} // namespace

void findFallbacks(Inspection& model) {
    const GgufRecipe* recipe = ggufRecipeOf(model.info.metadata);
    if (recipe == nullptr || !needsSuperBlocks(*recipe) || model.hasFinding(FindingCode::MisnamedType))
        return;
    const TensorIds tensors = model.where([&](const TensorRecord& record, const Entry& entry) {
        if (!record.shape || squeezed(*record.shape).size() != 2 || !entry.storage || record.name.contains("conv"))
            return false;
        const int64_t width =
            hasStep(entry.steps, Step::Kind::Transposed) ? record.shape->front() : record.shape->back();
        // A log tells which types were asked for by name.
        return overridingRuleOf(model.info, entry).empty() && isFallback(*entry.storage, width);
    });
    if (tensors.empty())
        return;
    std::set<std::string> types;
    Totals totals;
    for (const TensorId tensor : tensors) {
        types.insert(model.entry(tensor).storage->format);
        totals.add(model.entry(tensor));
    }
    const double share = static_cast<double>(totals.storedWeights) / static_cast<double>(model.info.weights);
    const std::string shareText = model.info.weights > 0 ? concat(" with ", percent(share), " of the weights") : "";
    const std::optional<double> bits = model.info.bitsPerWeight();
    const std::string bitsText = bits ? concat("; in all it has ", fixedNumber(*bits, 2), " bits per weight") : "";
    model.add(FindingCode::TypeFallback, Severity::Info, tensors,
              concat("The file is called ", recipe->name, ", but ", counted(tensors.size(), "tensor"), shareText,
                     " fell back to ", join(types, ", "), bitsText),
              "Its own types need rows that 256 divides, and these are not. Nothing is broken; for a smaller file, "
              "choose among the types of 32 weights, such as IQ4_NL, or plan one.");
}

} // namespace ql
