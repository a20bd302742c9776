#include "app/cli/commands.h"

#include "app/cli/application.h"
#include "app/cli/arguments.h"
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
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"
#include "engine/report/import/import.h"
#include "engine/report/merged.h"
#include "engine/report/summary.h"

#include <QApplication>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr int kDone = 0;
constexpr int kFoundFault = 1;
constexpr int kCannotRun = 2;

std::vector<std::string> labelsFor(const Report& report, const std::vector<std::string>& given) {
    if (given.size() > report.candidates.size())
        throw Error(concat("there are ", counted(given.size(), "label"), " for ",
                           counted(report.candidates.size(), "candidate")));
    std::vector<std::string> labels = report.labels();
    std::ranges::copy(given, labels.begin() + (report.reference ? 1 : 0));
    return labels;
}

int finish(Report report, const std::vector<std::string>& labels, const OutputRequest& outputs) {
    constexpr size_t kMostProblems = 20;
    report.setLabels(labels);
    for (size_t candidate = 0; candidate < report.candidates.size(); ++candidate) {
        std::vector<std::string> problems = problemsOf(report, candidate);
        if (problems.size() > kMostProblems) {
            problems[kMostProblems] =
                concat("and ", problems.size() - kMostProblems, " more; --json keeps every message");
            problems.resize(kMostProblems + 1);
        }
        for (const std::string& problem : problems)
            printProblem(concat(report.candidates[candidate].label, ": ", problem));
    }
    const auto screen = outputs.plotFolder.empty() ? nullptr : std::make_unique<Application>(Application::Screen::None);
    const auto shared = std::make_shared<const Report>(withFindings(std::move(report)));
    CommandOutput{prepareOutputs(shared, outputs), plainSummary(*shared) + plainFindings(*shared)}.write();
    return shared->hasFailures() ? kFoundFault : kDone;
}

int compare(const Arguments& arguments) {
    if (isImportable(arguments.paths.front()))
        throw Error(arguments.paths.front().string(),
                    "is not a model; reports by themselves open with `quantloupe inspect`");
    Inputs inputs(arguments, arguments.paths);
    const std::vector<std::string> labels = labelsFor(inputs.outline(), arguments.labels);
    return finish(std::move(inputs).measured(), labels, arguments.outputs);
}

int check(const Arguments& arguments) {
    if (!arguments.adapter.empty() && arguments.reference.empty())
        throw Error("--adapter needs the base model as --reference");
    const fs::path& model = arguments.paths.front();
    const auto report = std::make_shared<const Report>(withFindings(
        Inputs(arguments, arguments.reference.empty() ? std::vector{model} : std::vector{arguments.reference, model})
            .measured()));
    std::string summary;
    for (const ModelInfo& candidate : report->candidates) {
        for (const std::string& note : candidate.notes)
            printProblem(concat(candidate.label, ": ", note));
        summary += printable(concat(candidate.label, ": ", join(candidate.facts(), ", "))) + "\n";
    }
    summary += concat(plainFindings(*report), "\n", countFindings(report->findings), ".\n");
    for (const std::string& gap : untested(*report))
        summary += concat("Not tested: ", gap, ".\n");
    CommandOutput{prepareOutputs(report, arguments.outputs), summary}.write();
    return !report->findings.empty() && report->findings.front().severity <= arguments.failOn ? kFoundFault : kDone;
}

int inspect(const Arguments& arguments) {
    if (arguments.paths.size() > 1 && !std::ranges::all_of(arguments.paths, isImportable))
        throw Error("inspect takes one model, or several reports; for several models use `quantloupe compare`");
    Inputs inputs(arguments, arguments.paths);
    // An adapter's headers say next to nothing, and it is small.
    const bool isAdapter = inputs.outline().candidates.front().isAdapter;
    const Report report = isAdapter ? std::move(inputs).measured() : inputs.outline();
    finish(report, labelsFor(report, arguments.labels), arguments.outputs);
    // Taking half a million tensors apart would add a fifth to the time.
    std::fflush(nullptr);
    std::quick_exit(kDone);
}

int overrides(const Arguments& arguments) {
    const ModelInfo model = Inputs(arguments, arguments.paths).outline().candidates.front();
    const Overrides& overrides = *model.overrides;
    std::ranges::for_each(model.problems, printProblem);
    std::ranges::for_each(model.notes, printProblem);
    CommandOutput output{.summary = plainOverrides(overrides)};
    if (!arguments.outputs.csv.empty())
        output.files.push_back({arguments.outputs.csv, [&] { return overridesCsv(overrides); }});
    if (!arguments.outputs.plotFolder.empty() && !overrides.layers.empty()) {
        const Application application(Application::Screen::None);
        output.files.push_back(plotFile(overridesFigure(mapOf(overrides), overrides, model.label), arguments.outputs));
    }
    output.write();
    return kDone;
}

int plan(const Arguments& arguments) {
    Inputs inputs(arguments, arguments.paths);
    const ComparisonPtr comparison = inputs.comparison();
    if (!comparison)
        throw Error(arguments.paths.front().string(), "holds no weights to plan from");
    runPlan(arguments, *comparison, arguments.paths.size() == 1 ? Report() : std::move(inputs).measured()).write();
    return kDone;
}

int merge(const Arguments& arguments) {
    checkOutputs(arguments.outputs, {}, [&](const fs::path& output) {
        for (const fs::path& path : arguments.paths)
            StoredCandidate{.path = path}.refuseAsOutput(output);
    });
    std::vector<std::pair<std::string, Report>> parts(arguments.paths.size());
    parallelFor(parts.size(),
                [&](size_t i) { parts[i] = {arguments.paths[i].string(), importFile(arguments.paths[i])}; });
    Report whole = mergedReport(std::move(parts));
    const std::vector<std::string> labels = labelsFor(whole, arguments.labels);
    return finish(std::move(whole), labels, arguments.outputs);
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
    case Command::Check: return check(arguments);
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
