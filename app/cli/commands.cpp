#include "app/cli/commands.h"

#include "app/cli/application.h"
#include "app/cli/arguments.h"
#include "app/cli/check_command.h"
#include "app/cli/inputs.h"
#include "app/cli/plan_command.h"
#include "app/cli/terminal.h"
#include "app/demo.h"
#include "app/window/main_window.h"
#include "engine/core/files.h"
#include "engine/core/simd.h"
#include "engine/core/system.h"
#include "engine/core/text.h"
#include "engine/figures/layer_map.h"
#include "engine/findings/findings.h"
#include "engine/report/coverage.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"
#include "engine/report/import/import.h"
#include "engine/report/importance_table.h"
#include "engine/report/merged.h"
#include "engine/report/model_facts.h"
#include "engine/report/summary.h"
#include "engine/run/full_metadata.h"

#include <QApplication>

namespace ql {
namespace {

namespace fs = std::filesystem;

using Takes = Inputs::Takes;

void checkLabels(const std::vector<std::string>& given, size_t candidates) {
    if (given.size() > candidates)
        throw Error(concat("there are ", counted(given.size(), "label"), " for ", counted(candidates, "candidate")));
}

/// Plots need it from when they are laid out until they are written. Null if none are asked for.
std::unique_ptr<Application> applicationFor(const OutputRequest& outputs) {
    return outputs.plotFolder.empty() ? nullptr : std::make_unique<Application>(Application::Screen::None);
}

/// A report under the labels that the user gave, with the figures that were asked for.
struct Labelled {
    ReportPtr report;
    std::vector<StandardFigure> figures;

    /// `comparison` may be null.
    Labelled(Report results, const Arguments& arguments, const Comparison* comparison) {
        std::vector<std::string> labels = results.labels();
        std::ranges::copy(arguments.labels,
                          labels.begin() + static_cast<ptrdiff_t>(results.modelIdOf(kFirstCandidate)));
        results.setLabels(labels);
        report = std::make_shared<const Report>(std::move(results));
        figures = figuresFor(*report, arguments.outputs, comparison);
    }
};

/// Writes all that was asked for, and `more` after the summary. Returns the status of `compare`.
int finish(const Labelled& results, const Arguments& arguments, const InputFiles& inputs, std::string_view more = {}) {
    const ReportPtr& shared = results.report;
    printProblems(*shared);
    const auto application = applicationFor(arguments.outputs);
    CommandOutput output{.summary = concat(plainSummary(*shared), plainFindings(*shared), more)};
    for (const StandardFigure& own : results.figures)
        output.files.push_back(plotFile(own.figure, arguments.outputs));
    output.files.append_range(textFiles(shared, arguments.outputs, results.figures));
    output.write(inputs);

    const bool comparedNothing = std::ranges::any_of(
        shared->candidateIds().toVector(), [&](CandidateId candidate) { return pairsNothing(*shared, candidate); });
    const bool lacksOutputError = std::ranges::any_of(
        shared->candidates, [](const ModelInfo& model) { return model.output->problem.has_value(); });
    const bool lacksHarm = arguments.measuresHarm && !shared->hasHarm();
    return shared->hasFailures() || comparedNothing || lacksOutputError || lacksHarm ? kFoundFault : kDone;
}

int compare(const Arguments& arguments) {
    Inputs inputs(arguments, arguments.paths, Takes::NothingElse);
    checkLabels(arguments.labels, inputs.candidateCount());
    Report report = inputs.report(Depth::Weights);
    const Labelled results(std::move(report), arguments, inputs.comparison());
    inputs.close();
    return finish(results, arguments, inputs.files());
}

/// Of the model if it is at hand, and else of each candidate of the report.
std::string plainMetadata(const Report& report, const std::vector<ModelPtr>& models) {
    std::string text;
    for (const ModelInfo& info : report.candidates) {
        text += concat("\nMetadata of ", printable(info.label), ":\n");
        for (const auto& [key, value] : models.empty() ? info.metadata : fullMetadataOf(models.front()->checkpoint())) {
            const std::string readable = key.contains("chat_template") ? readableTemplate(value) : value;
            std::vector<std::string> lines;
            std::ranges::transform(split(readable, '\n'), std::back_inserter(lines), printable);
            text += concat("  ", printable(key), lines.size() > 1 ? ":\n    " : ": ", join(lines, "\n    "), "\n");
        }
    }
    return text;
}

int inspect(const Arguments& arguments) {
    if (arguments.paths.size() == 1 && ImportanceFile::recognizes(arguments.paths.front())) {
        if (arguments.outputs != OutputRequest())
            throw Error(arguments.paths.front().string(), "is an importance matrix, which has no report to save");
        printOutput(plainTable(importanceTable(ImportanceFile(arguments.paths.front()))));
        return kDone;
    }
    Inputs inputs(arguments, arguments.paths, Takes::OneModelOrResults);
    if (inputs.models().size() > 1)
        throw Error("inspect takes one model, or several reports; for several models use `quantloupe compare`");
    checkLabels(arguments.labels, inputs.candidateCount());
    // An adapter's headers say next to nothing, and it is small.
    const bool isAdapter = !inputs.models().empty() && inputs.models().front()->isAdapter();
    const Labelled results(inputs.report(isAdapter ? Depth::Weights : Depth::Headers), arguments, nullptr);
    finish(results, arguments, inputs.files(),
           arguments.printsMetadata ? plainMetadata(*results.report, inputs.models()) : "");
    // Taking half a million tensors apart would add a fifth to the time.
    std::fflush(nullptr);
    std::quick_exit(kDone);
}

int overrides(const Arguments& arguments) {
    Inputs inputs(arguments, arguments.paths, Takes::OneModelOrResults);
    const ModelInfo model = inputs.report(Depth::Headers).candidates.front();
    const Overrides& overrides = *model.overrides;
    for (const Problem& problem : model.problems)
        printProblem(problem.text());
    std::ranges::for_each(model.notes, printProblem);
    CommandOutput output{.summary = plainOverrides(overrides)};
    if (!arguments.outputs.csv.empty())
        output.files.push_back({arguments.outputs.csv, [&] { return overridesCsv(overrides); }});
    const auto application = applicationFor(arguments.outputs);
    if (application && !overrides.layers.empty())
        output.files.push_back(plotFile(overridesFigure(mapOf(overrides), overrides, model.label), arguments.outputs));
    output.write(inputs.files());
    return kDone;
}

int plan(const Arguments& arguments) {
    Inputs inputs(arguments, arguments.paths, Takes::OneModelOrResults);
    if (inputs.models().empty())
        throw Error(arguments.paths.front().string(), "holds no weights to plan from");
    const auto application = applicationFor(arguments.outputs);
    runPlan(arguments, inputs).write(inputs.files());
    return kDone;
}

int merge(const Arguments& arguments) {
    InputFiles inputs;
    for (const fs::path& path : arguments.paths)
        inputs.add(path);
    checkOutputs(arguments.outputs, {}, inputs);
    std::vector<std::pair<std::string, Report>> parts(arguments.paths.size());
    parallelFor(parts.size(), [&](size_t i) {
        parts[i] = {arguments.paths[i].string(), withOwnRowsOnly(importFile(arguments.paths[i]))};
    });
    Report whole = withFindings(mergedReport(std::move(parts)));
    checkLabels(arguments.labels, whole.candidates.size());
    return finish({std::move(whole), arguments, nullptr}, arguments, inputs);
}

int demo(const Arguments& arguments) {
    for (const fs::path& folder : writeDemo(arguments.paths.front()))
        printOutput(printable(folder.string()) + "\n");
    return kDone;
}

int window(const Arguments& arguments) {
    const Application application(Application::Screen::Desktop);
    setUpApplication();
    MainWindow mainWindow;
    mainWindow.show();
    if (arguments.opensDemo)
        mainWindow.session().openDemo();
    else if (!arguments.paths.empty())
        mainWindow.session().open(arguments.paths);
    return QApplication::exec();
}

int run(const Arguments& arguments) {
    if (arguments.command != Command::Window)
        announceInterruptions();
    selectSimdTarget(qgetenv("QUANTLOUPE_SIMD").toStdString());
    switch (arguments.command) {
    case Command::Compare: return compare(arguments);
    case Command::Inspect: return inspect(arguments);
    case Command::Check: return runCheck(arguments);
    case Command::Overrides: return overrides(arguments);
    case Command::Plan: return plan(arguments);
    case Command::Merge: return merge(arguments);
    case Command::Demo: return demo(arguments);
    case Command::Window: return window(arguments);
    case Command::Help: printOutput(helpText()); break;
    case Command::Version:
        printOutput(concat("quantloupe " QUANTLOUPE_VERSION " (", currentSimdTarget(), ")\n"));
        break;
    }
    return kDone;
}

} // namespace

int runProgram(int argc, char** argv) {
    try {
        return run(parseArguments({argv + std::min(argc, 1), argv + argc}));
    } catch (const std::bad_alloc&) {
        printProblem("there is not enough memory");
    } catch (const std::exception& error) {
        printProblem(error.what());
    }
    return kCannotRun;
}

} // namespace ql
