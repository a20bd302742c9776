#include "engine/planner/plan_saving.h"

#include "engine/core/text.h"

#include <ranges>

namespace ql {

SavedPlan savedPlanOf(const PlanSpace& space, const Plan& plan, const PlanSettings& settings) {
    SavedPlan saved{.quantizer = std::string(nameOf(space.quantizer)), .budget = settings.budget};
    for (size_t type = 0; type < space.types().size(); ++type) {
        if (holds(settings.allowed.value_or(0), type))
            saved.allowedTypes.push_back(space.types()[type].name);
    }
    for (const auto& [layer, choice] : std::views::zip(space.layers, plan.choices))
        saved.layers.push_back({layer.name, space.types()[choice.type].name, choice.isPinned});
    return saved;
}

RestoredPlan restorePlan(const PlanSpace& space, const SavedPlan& saved, Plan start) {
    if (quantizerNamed(saved.quantizer) != space.quantizer)
        throw Error(concat("the plan is for ", saved.quantizer, ", not for ", nameOf(space.quantizer)));
    RestoredPlan restored{std::move(start), {saved.budget}};
    for (const std::string& type : saved.allowedTypes)
        restored.settings.allowed = restored.settings.allowed.value_or(0) | only(typeNamed(space.quantizer, type));

    // A report has the layers' own names, and an export the quantizer's.
    std::unordered_map<std::string_view, const SavedPlan::Layer*> byName;
    for (const SavedPlan::Layer& layer : saved.layers)
        byName.emplace(layer.name, &layer);
    size_t named = 0;
    size_t missing = 0;
    size_t changed = 0;
    for (auto&& [layer, own] : std::views::zip(space.layers, restored.plan.choices)) {
        std::vector<std::string> names{layer.name};
        names.append_range(layer.targets);
        const auto name = std::ranges::find_if(names, [&](const std::string& one) { return byName.contains(one); });
        if (name == names.end()) {
            missing += layer.isOptional ? 0 : 1;
            continue;
        }
        const SavedPlan::Layer& choice = *byName.at(*name);
        const TypeId wanted = typeNamed(space.quantizer, choice.type);
        const TypeId type = nearestPossible(space, layer, wanted);
        // Quantizers leave the head alone unless they are asked, and so does a suggestion.
        own = {type, choice.isPinned || (layer.isOptional && type == space.unquantized())};
        ++named;
        changed += type == wanted ? 0 : 1;
    }
    if (named == 0)
        throw Error(concat("the plan names no layer of ", space.model->checkpoint().label));
    std::vector<std::string> remarks;
    if (missing > 0)
        remarks.push_back(concat("the plan leaves out ", counted(missing, "layer"), ", which keep the start's types"));
    if (changed > 0)
        remarks.push_back(concat(counted(changed, "layer"), " cannot have the planned type here, and got the nearest"));
    restored.remark = join(remarks, "; ");
    return restored;
}

} // namespace ql
