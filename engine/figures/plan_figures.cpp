#include "engine/figures/plan_figures.h"

#include "engine/core/text.h"
#include "engine/figures/scales.h"
#include "engine/figures/type_legend.h"
#include "engine/planner/stock_mixes.h"

namespace ql {
namespace {

std::string planSubtitle(const PlanSpace& space, const Plan& plan) {
    const uint64_t bytes = estimatePlan(space, plan).bytes;
    return concat(space.model->checkpoint().label, " for ", nameOf(space.quantizer), ": ", humanBytes(bytes), ", ",
                  fixedNumber(bitsPerWeight(space, bytes), 2), " bits per weight, simulated");
}

std::vector<NamedPlan> uniformPlans(const PlanSpace& space, TypeSet types) {
    std::vector<NamedPlan> plans;
    for (TypeId type = 0; type < space.unquantized(); ++type) {
        if (holds(types, type))
            plans.push_back({space.types()[type].name, uniformPlan(space, type)});
    }
    return plans;
}

} // namespace

Figure planFigure(const LayerMap& map, const PlanSpace& space, const Plan& plan, const std::vector<bool>& isLit) {
    const std::vector<bool> isSplit = splitGroups(space, plan);
    return map.figure({.name = "plan",
                       .title = "Planned bits by block and layer",
                       .subtitle = planSubtitle(space, plan),
                       .markName = "pinned",
                       .troubleName = "its fused group is mixed"},
                      [&](size_t layer) {
                          const PlanType& type = space.types()[plan.choices[layer].type];
                          return LayerLook{storageTypeOf(type.name, type.bits, type.rounding.group),
                                           plan.choices[layer].isPinned, isSplit[layer],
                                           !isLit.empty() && isLit[layer]};
                      });
}

Figure planCurveFigure(const PlanSpace& space, const Plan& plan, TypeSet allowed, const std::vector<NamedPlan>& files) {
    constexpr size_t kMostPoints = 200;
    // The last steps towards 16 bits take the damage to 0, which would flatten all the rest.
    const Estimate planned = estimatePlan(space, plan);
    const uint64_t largest =
        std::max(planned.bytes, estimatePlan(space, uniformPlan(space, space.unquantized() - 1)).bytes);
    const auto add = [&](Series& series, const Estimate& estimate, const std::string& name) {
        if (estimate.damage > 0 && estimate.bytes <= largest) {
            series.add(bitsPerWeight(space, estimate.bytes), estimate.damage);
            series.pointNames.push_back(name.empty() ? humanBytes(estimate.bytes) : name);
        }
    };
    const auto pointsOf = [&](Series series, const std::vector<NamedPlan>& plans) {
        series.style = Series::Style::Points;
        series.isInKey = !plans.empty();
        for (const NamedPlan& named : plans)
            add(series, estimatePlan(space, named), named.name);
        return series;
    };
    Series suggested{.name = "suggestions"};
    const std::vector<Estimate> curve = Suggester(space, plan, allowed, planned.bytes).curve();
    for (size_t i = 0; i < curve.size(); i += 1 + curve.size() / kMostPoints)
        add(suggested, curve[i], "");
    const bool hasMixes = space.quantizer == Quantizer::LlamaCpp;
    const Series stock = pointsOf({.name = hasMixes ? "stock mixes" : "one type for all",
                                   .ink = Ink::Neutral,
                                   .marker = 2,
                                   .labels = Series::Labels::WhereThereIsRoom},
                                  hasMixes ? stockMixes(space) : uniformPlans(space, allowed));
    const Series open =
        pointsOf({.name = "open files", .ink = Ink::Kind1, .labels = Series::Labels::WhereThereIsRoom}, files);
    Series own{.name = "this plan", .style = Series::Style::Points, .ink = Ink::Better, .marker = 1};
    add(own, planned, "");
    Figure figure{.name = "plan-curve",
                  .title = "Size against divergence",
                  .subtitle = planSubtitle(space, plan),
                  .panels = {{.x = {.title = "Bits per weight"},
                              .y = {.title = space.measuredOn ? "Estimated KL" : "Guessed KL", .isLog = true},
                              .series = {suggested, stock, open, own}}}};
    fitAxesToSeries(figure);
    return figure;
}

} // namespace ql
