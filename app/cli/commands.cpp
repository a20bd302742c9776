#include "app/cli/commands.h"

#include "app/cli/arguments.h"
#include "app/cli/plan_command.h"
#include "app/cli/terminal.h"
#include "app/demo.h"
#include "app/window/main_window.h"
#include "engine/analysis/report_cache.h"
#include "engine/core/files.h"
#include "engine/core/simd.h"
#include "engine/core/text.h"
#include "engine/figures/layer_map.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"
#include "engine/report/import/import.h"
#include "engine/report/summary.h"

#include <QApplication>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr int kDone = 0;
constexpr int kSomeTensorFailed = 1;
constexpr int kCannotRun = 2;

void checkOutputs(const Arguments& arguments, const Comparison& comparison) {
    checkOutputs(arguments.outputs, arguments.plan.file,
                 [&](const fs::path& path) { comparison.refuseAsOutput(path); });
}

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
    const auto screen = outputs.plotFolder.empty() ? nullptr : std::make_unique<Offscreen>();
    const auto shared = std::make_shared<const Report>(std::move(report));
    CommandOutput{prepareOutputs(shared, outputs), plainSummary(*shared)}.write();
    return shared->hasFailures() ? kSomeTensorFailed : kDone;
}

/// A candidate that is a folder of several models stands for all of them but the reference.
std::vector<ModelPtr> openModels(const std::vector<fs::path>& paths) {
    std::vector<ModelPtr> models;
    for (const fs::path& path : paths) {
        if (isImportable(path))
            throw Error(path.string(),
                        "is not a model; a report or a config by itself opens with `quantloupe inspect`");
        try {
            models.push_back(std::make_shared<Model>(path));
        } catch (const SeveralModels& several) {
            if (models.empty())
                throw;
            for (const fs::path& one : several.paths()) {
                auto model = std::make_shared<Model>(one);
                if (model->checkpoint().files.front()->path != models.front()->checkpoint().files.front()->path)
                    models.push_back(std::move(model));
            }
        }
    }
    if (models.size() < std::min<size_t>(paths.size(), 2))
        throw Error(paths.back().string(), "holds no model but the reference");
    return models;
}

ImportancePtr importanceOf(const Arguments& arguments) {
    return arguments.importance.empty() ? nullptr : std::make_shared<ImportanceFile>(arguments.importance);
}

Report measured(const ComparisonPtr& comparison, Report outline, const Arguments& arguments) {
    const auto cache =
        arguments.usesCache ? std::optional(ReportCache(*comparison, arguments.analysis.exact)) : std::nullopt;
    if (std::optional<Report> cached = cache ? cache->load() : std::nullopt)
        return std::move(*cached);
    Analysis analysis(comparison, std::move(outline), arguments.analysis);
    {
        const ProgressLine progress([&] { return analysis.progress(); });
        analysis.run();
    }
    if (cache)
        cache->store(analysis.snapshot());
    return analysis.snapshot();
}

int compare(const Arguments& arguments) {
    const std::vector<ModelPtr> models = openModels(arguments.paths);
    const auto comparison = std::make_shared<Comparison>(models.front(), std::vector(models.begin() + 1, models.end()),
                                                         arguments.only, importanceOf(arguments));
    if (comparison->jobs().empty())
        throw Error("--only matches no tensor");
    checkOutputs(arguments, *comparison);
    Report outline = comparison->outline();
    const std::vector<std::string> labels = labelsFor(outline, arguments.labels);
    return finish(measured(comparison, std::move(outline), arguments), labels, arguments.outputs);
}

/// One model from its headers, or an imported file.
Report reportOfPath(const Arguments& arguments) {
    const fs::path& path = arguments.paths.front();
    if (!isImportable(path)) {
        const Comparison alone(nullptr, {std::make_shared<Model>(path)});
        checkOutputs(arguments, alone);
        return alone.outline();
    }
    Report report = importFile(path);
    checkOutputs(arguments.outputs, {}, [&](const fs::path& output) {
        const bool savesAgain = output == arguments.outputs.json && report.importedFrom.empty();
        if (std::error_code ignored; !savesAgain && fs::equivalent(output, path, ignored))
            throw Error(output.string(), "is the report that is being read");
    });
    return report;
}

int inspect(const Arguments& arguments) {
    const Report report = reportOfPath(arguments);
    finish(report, labelsFor(report, arguments.labels), arguments.outputs);
    return kDone;
}

int overrides(const Arguments& arguments) {
    const ModelInfo model = reportOfPath(arguments).candidates.front();
    const Overrides& overrides = *model.overrides;
    std::ranges::for_each(model.problems, printProblem);
    std::ranges::for_each(model.notes, printProblem);
    CommandOutput output{.summary = plainOverrides(overrides)};
    if (!arguments.outputs.csv.empty())
        output.files.push_back({arguments.outputs.csv, [&] { return overridesCsv(overrides); }});
    if (!arguments.outputs.plotFolder.empty() && !overrides.layers.empty()) {
        const Offscreen screen;
        output.files.push_back(plotFile(overridesFigure(mapOf(overrides), overrides, model.label), arguments.outputs));
    }
    output.write();
    return kDone;
}

int plan(const Arguments& arguments) {
    const std::vector<ModelPtr> models = openModels(arguments.paths);
    const bool isAlone = models.size() == 1;
    const auto comparison = std::make_shared<Comparison>(isAlone ? nullptr : models.front(),
                                                         std::vector(models.begin() + (isAlone ? 0 : 1), models.end()),
                                                         std::nullopt, importanceOf(arguments));
    checkOutputs(arguments, *comparison);
    runPlan(arguments, *comparison, isAlone ? Report() : measured(comparison, comparison->outline(), arguments))
        .write();
    return kDone;
}

int demo(const Arguments& arguments) {
    for (const fs::path& folder : writeDemo(arguments.paths.front()))
        printOutput(printable(folder.string()) + "\n");
    return kDone;
}

int window(const Arguments& arguments) {
    // Qt aborts if it finds no display.
    if (std::ranges::all_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}, qEnvironmentVariableIsEmpty))
        throw Error("there is no display for the window. The commands need none; "
                    "see quantloupe --help");
    QtArguments qt;
    const QApplication application(qt.count, qt.values.data());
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
    selectSimdTarget(qgetenv("QUANTLOUPE_SIMD").toStdString());
    switch (arguments.command) {
    case Command::Compare: return compare(arguments);
    case Command::Inspect: return inspect(arguments);
    case Command::Overrides: return overrides(arguments);
    case Command::Plan: return plan(arguments);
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
