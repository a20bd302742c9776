#include "app/cli/plan_command.h"

#include "app/cli/terminal.h"
#include "engine/core/text.h"
#include "engine/figures/plan_figures.h"
#include "engine/planner/plan_export.h"
#include "engine/planner/plan_saving.h"
#include "engine/planner/plan_text.h"
#include "engine/planner/simulation.h"
#include "engine/planner/stock_mixes.h"
#include "engine/report/export/prose.h"

namespace ql {
namespace {

TypeSet typesNamed(Quantizer quantizer, const std::string& names) {
    TypeSet types = 0;
    for (const std::string_view name : split(names, ','))
        types |= lowerCase(name) == "all" ? only(typesOf(quantizer).size()) - 1 : only(typeNamed(quantizer, name));
    return types;
}

/// A name that is both a type and a stock mix, such as Q6_K, means the type.
NamedPlan startOf(const PlanSpace& space, const std::string& name, const Report& report) {
    if (name.empty() && report.reference)
        return startOfCandidate(space, report, kFirstCandidate);
    const bool isType = std::ranges::contains(space.types(), upperCase(name), &PlanType::name);
    if (std::optional<NamedPlan> mix = isType ? std::nullopt : stockMixNamed(space, name))
        return std::move(*mix);
    return uniformStart(space, name.empty() ? usualType(space) : typeNamed(space.quantizer, name));
}

void applyRules(const PlanSpace& space, const std::vector<std::string>& rules, Plan& plan) {
    for (const std::string& rule : rules) {
        const size_t equals = rule.rfind('=');
        if (equals == std::string::npos)
            throw Error(concat("--set ", rule), "expected PATTERN=TYPE");
        try {
            const std::vector<size_t> layers = layersMatching(space, rule.substr(0, equals));
            if (layers.empty())
                throw Error("it matches no layer that can be planned, such as " + space.layers.back().name);
            if (const size_t others = setType(space, layers, typeNamed(space.quantizer, rule.substr(equals + 1)), plan);
                others > 0)
                printProblem(concat("--set ", rule, ": the rows of ", counted(others, "layer"),
                                    " do not allow it, so they get the nearest type"));
        } catch (const Error& error) {
            throw Error(concat("--set ", rule), error.what());
        }
    }
}

/// What the user asks for, before a suggestion is made.
struct Draft {
    NamedPlan start;
    Plan plan;
    PlanSettings settings;
    std::optional<uint64_t> budget;

    Draft(const PlanSpace& space, const PlanRequest& request, const std::optional<SavedPlan>& saved,
          const Report& report)
        : start(startOf(space, request.start, report)) {
        if (saved) {
            RestoredPlan restored = restorePlan(space, *saved, start.plan);
            if (!restored.remark.empty())
                printProblem(restored.remark);
            start = {"the opened plan", std::move(restored.plan)};
            settings = std::move(restored.settings);
        }
        plan = start.plan;
        applyRules(space, request.rules, plan);
        if (!request.types.empty())
            settings.allowed = typesNamed(space.quantizer, request.types);
        if (!request.budget.empty()) {
            budget = budgetOf(space, request.budget);
            settings.budget = request.budget;
        }
    }

    [[nodiscard]] TypeSet allowed(const PlanSpace& space) const {
        return settings.allowed.value_or(usualTypes(space, start.plan));
    }
};

} // namespace

CommandOutput runPlan(const Arguments& arguments, Inputs& inputs) {
    const PlanRequest& request = arguments.plan;
    const std::vector<ModelPtr> models = inputs.models();
    Report report = inputs.report(models.size() == 1 ? Depth::Headers : Depth::Weights);
    const Quantizer usual = inputs.plan() ? quantizerNamed(inputs.plan()->quantizer) : usualQuantizer(models);
    PlanSpace outline(models.front(), request.quantizer.value_or(usual), inputs.extras().importance);
    // All that can be wrong with the request is found before the model is read.
    Draft draft(outline, request, inputs.plan(), report);
    const TypeSet allowed = draft.allowed(outline);
    if (draft.budget)
        checkFits(outline, draft.plan, allowed, *draft.budget);

    Simulation simulation(std::move(outline), request.measuring, arguments.analysis.threads);
    const PlanSpacePtr space = [&] {
        const ProgressLine progress([&] { return "Planning: " + simulation.progress().text(); });
        return simulation.run();
    }();
    Plan plan = draft.plan;
    for (size_t layer = 0; layer < plan.choices.size(); ++layer)
        plan.choices[layer].type = nearestPossible(*space, space->layers[layer], plan.choices[layer].type);
    if (draft.budget)
        plan = Suggester(*space, plan, allowed, *draft.budget).best();
    std::ranges::for_each(space->notes, printProblem);

    const Measurements measured = report.reference ? Measurements(*space, report) : Measurements();
    const std::string change = describeChange(*space, draft.start, plan);
    CommandOutput output{.summary =
                             concat(printable(describePlan(*space, plan, measured)), "\n", printable(change),
                                    change.empty() ? "" : "\n", "\n", plainTable(planTable(*space, plan)), "\n")};
    output.summary += request.file.empty() ? concat("Add --out ", planFileName(space->quantizer),
                                                    " for the quantizer's file and command.\n")
                                           : printable(planCommand(*space, plan, request.file)) + "\n";
    if (!request.file.empty())
        output.files = planFiles(space, plan, request.file);
    if (!arguments.outputs.csv.empty())
        output.files.push_back(
            {arguments.outputs.csv, [space, plan, measured] { return planCsv(*space, plan, measured); }});
    if (!arguments.outputs.plotFolder.empty()) {

        for (const Figure& figure : {planFigure(LayerMap(space->names()), *space, plan),
                                     planCurveFigure(*space, plan, allowed, plansOfCandidates(*space, report))})
            output.files.push_back(plotFile(figure, arguments.outputs));
    }
    report.plan = savedPlanOf(*space, plan, draft.settings);
    std::ranges::move(textFiles(std::make_shared<Report>(std::move(report)), {.json = arguments.outputs.json}),
                      std::back_inserter(output.files));
    return output;
}

} // namespace ql
