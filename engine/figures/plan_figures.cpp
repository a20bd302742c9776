#include "engine/figures/plan_figures.h"

#include "engine/core/text.h"
#include "engine/figures/charts.h"

namespace ql {
namespace {

std::string planSubtitle(const PlanSpace& space) {
    return concat(space.model->checkpoint().label, " for ", kQuantizerNames.at(static_cast<size_t>(space.quantizer)),
                  ", simulated");
}

} // namespace

Figure planFigure(const LayerMap& map, const PlanSpace& space, const Plan& plan, const std::vector<bool>& isLit) {
    const std::vector<bool> isSplit = splitGroups(space, plan);
    return map.figure({.name = "plan",
                       .title = "Planned bits by block and kind",
                       .subtitle = planSubtitle(space),
                       .markName = "pinned",
                       .troubleName = "its fused group is mixed"},
                      [&](size_t layer) {
                          const PlanType& type = space.types()[plan.choices[layer].type];
                          return LayerLook{type.bits, type.name, plan.choices[layer].isPinned, isSplit[layer],
                                           !isLit.empty() && isLit[layer]};
                      });
}

Figure planCurveFigure(const PlanSpace& space, const Plan& plan, TypeSet allowed) {
    constexpr size_t kMostPoints = 200;
    // The last steps towards 16 bits take the damage to 0, which would flatten all the rest.
    const uint64_t largest = std::max(estimatePlan(space, plan).bytes,
                                      estimatePlan(space, uniformPlan(space, space.unquantized() - 1)).bytes);
    const auto add = [&](Series& series, const Estimate& estimate, const std::string& name) {
        if (estimate.damage > 0 && estimate.bytes <= largest) {
            series.add(bitsPerWeight(space, estimate.bytes), estimate.damage);
            series.pointNames.push_back(concat(name, name.empty() ? "" : ", ", humanBytes(estimate.bytes)));
        }
    };
    Series suggested{.name = "suggestions"};
    const std::vector<Estimate> curve = Suggester(space, plan, allowed).curve();
    for (size_t i = 0; i < curve.size(); i += 1 + curve.size() / kMostPoints)
        add(suggested, curve[i], "");
    Series uniform{.name = "one type for all", .style = Series::Style::Points, .color = Series::kNeutral, .marker = 2};
    for (TypeId type = 0; type < space.unquantized(); ++type)
        add(uniform, estimatePlan(space, uniformPlan(space, type)), space.types()[type].name);
    Series own{.name = "this plan", .style = Series::Style::Points, .color = 1, .marker = 1};
    add(own, estimatePlan(space, plan), "");
    Figure figure{.name = "plan-curve",
                  .title = "Size against damage",
                  .subtitle = planSubtitle(space),
                  .panels = {{.x = {.title = "Bits per weight"},
                              .y = {.title = "Damage", .isLog = true},
                              .series = {suggested, uniform, own}}}};
    fitAxesToSeries(figure);
    return figure;
}

} // namespace ql
