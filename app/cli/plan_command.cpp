#include "app/cli/plan_command.h"

#include "app/cli/application.h"
#include "app/cli/terminal.h"
#include "engine/core/text.h"
#include "engine/figures/plan_figures.h"
#include "engine/planner/plan_export.h"
#include "engine/planner/simulation.h"
#include "engine/report/export/prose.h"

namespace ql {
namespace {

TypeSet typesNamed(Quantizer quantizer, const std::string& names) {
    TypeSet types = names.empty() ? ~TypeSet{0} : 0;
    for (const std::string_view name : names.empty() ? std::vector<std::string_view>() : split(names, ','))
        types |= TypeSet{1} << typeNamed(quantizer, name);
    return types;
}

Plan startOf(const PlanSpace& space, const PlanRequest& request, const Report& report) {
    Plan plan = request.start.empty() && !report.candidates.empty()
                    ? planOfCandidate(space, report, kFirstCandidate)
                    : uniformPlan(space, request.start.empty() ? usualType(space.quantizer)
                                                               : typeNamed(space.quantizer, request.start));
    for (const std::string& rule : request.rules) {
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
    return plan;
}

} // namespace

CommandOutput runPlan(const Arguments& arguments, Inputs& inputs) {
    const PlanRequest& request = arguments.plan;
    const std::vector<ModelPtr> models = inputs.models();
    const Report report = models.size() == 1 ? Report() : inputs.report(Depth::Weights);
    PlanSpace outline(models.front(), request.quantizer.value_or(usualQuantizer(models)), inputs.extras().importance);
    // All that can be wrong with the request is found before the model is read.
    const TypeSet allowed = typesNamed(outline.quantizer, request.types);
    Plan plan = startOf(outline, request, report);
    const uint64_t budget = request.budget.empty() ? 0 : budgetOf(outline, request.budget);
    if (!request.budget.empty())
        plan = Suggester(outline, plan, allowed).within(budget);

    Simulation simulation(std::move(outline));
    const PlanSpacePtr space = [&] {
        const ProgressLine progress([&] { return simulation.progress().text(); });
        return simulation.run(arguments.analysis.threads);
    }();
    for (size_t layer = 0; layer < plan.choices.size(); ++layer)
        plan.choices[layer].type = nearestPossible(*space, space->layers[layer], plan.choices[layer].type);
    if (!request.budget.empty())
        plan = Suggester(*space, plan, allowed).within(budget);
    std::ranges::for_each(space->notes, printProblem);

    const Measurements measured(*space, report);
    CommandOutput output{
        .summary = concat(describePlan(*space, plan, measured), "\n\n", plainTable(planTable(*space, plan)), "\n")};
    output.summary += request.file.empty() ? concat("Add --out ", planFileName(space->quantizer),
                                                    " for the quantizer's file and command.\n")
                                           : printable(planCommand(*space, plan, request.file)) + "\n";
    if (!request.file.empty())
        output.files.push_back({request.file, [space, plan] { return planFile(*space, plan); }});
    if (!arguments.outputs.csv.empty())
        output.files.push_back(
            {arguments.outputs.csv, [space, plan, measured] { return planCsv(*space, plan, measured); }});
    if (!arguments.outputs.plotFolder.empty()) {
        const Application application(Application::Screen::None);
        for (const Figure& figure :
             {planFigure(LayerMap(space->names()), *space, plan), planCurveFigure(*space, plan, allowed)})
            output.files.push_back(plotFile(figure, arguments.outputs));
    }
    return output;
}

} // namespace ql
