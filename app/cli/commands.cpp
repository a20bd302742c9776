#include "app/cli/commands.h"

#include "app/cli/arguments.h"
#include "app/cli/terminal.h"
#include "app/demo.h"
#include "app/window/main_window.h"
#include "engine/analysis/report_cache.h"
#include "engine/core/files.h"
#include "engine/core/simd.h"
#include "engine/core/text.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"
#include "engine/report/import/json_report.h"
#include "engine/report/summary.h"

#include <QApplication>

#include <set>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr int kDone = 0;
constexpr int kSomeTensorFailed = 1;
constexpr int kCannotRun = 2;

/// Qt keeps references to its arguments. It gets only the program's name, because it would take `--plugin` and the like
/// for its own.
struct QtArguments {
    std::string name = "quantloupe";
    int count = 1;
    std::array<char*, 2> values{name.data(), nullptr};
};

/// Finds what is wrong with the outputs before the work is done, not after.
void checkOutputs(const OutputRequest& outputs, const std::function<void(const fs::path&)>& refuseInput) {
    if (!outputs.plotFolder.empty())
        createFolder(outputs.plotFolder);
    std::set<fs::path> taken;
    for (const fs::path& path : {outputs.csv, outputs.summaryCsv, outputs.json, outputs.markdown}) {
        if (path.empty())
            continue;
        if (!taken.insert(fs::absolute(path).lexically_normal()).second)
            throw Error(path.string(), "is given for two outputs");
        if (!fs::is_directory(fs::absolute(path).parent_path()))
            throw Error(path.string(), "cannot be written: its folder does not exist");
        if (fs::is_directory(path))
            throw Error(path.string(), "cannot be written: it is a folder");
        refuseInput(path);
    }
}

void checkOutputs(const OutputRequest& outputs, const Comparison& comparison) {
    checkOutputs(outputs, [&](const fs::path& path) { comparison.refuseAsOutput(path); });
}

/// The summary gives way to an output that is sent to standard output.
void writeAll(const std::vector<OutputFile>& files, const std::string& summary) {
    for (const OutputFile& file : files) {
        if (file.path == "-")
            printOutput(file.makeBytes());
        else
            writeWholeFile(file.path, file.makeBytes());
    }
    if (std::ranges::find(files, "-", &OutputFile::path) == files.end())
        printOutput(summary);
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
    QtArguments qt;
    std::optional<QApplication> application;
    if (!outputs.plotFolder.empty()) {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qunsetenv("QT_QPA_PLATFORMTHEME"); // a desktop's theme may want its display
        qInstallMessageHandler([](QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
            if (type != QtWarningMsg) // Qt warns of the desktop session that a server lacks
                printProblem(message.toStdString());
        });
        application.emplace(qt.count, qt.values.data());
    }
    const auto shared = std::make_shared<const Report>(std::move(report));
    writeAll(prepareOutputs(shared, outputs), plainSummary(*shared));
    return shared->hasFailures() ? kSomeTensorFailed : kDone;
}

/// A candidate that is a folder of several models stands for all of them but the reference.
std::vector<ModelPtr> openModels(const std::vector<fs::path>& paths) {
    std::vector<ModelPtr> models;
    for (const fs::path& path : paths) {
        if (looksLikeReport(path))
            throw Error(path.string(), "is not a model; a saved report opens with `quantloupe inspect`");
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
    if (models.size() < 2)
        throw Error(paths.back().string(), "holds no model but the reference");
    return models;
}

int compare(const Arguments& arguments) {
    const std::vector<ModelPtr> models = openModels(arguments.paths);
    const auto comparison = std::make_shared<Comparison>(
        models.front(), std::vector(models.begin() + 1, models.end()), arguments.only,
        arguments.importance.empty() ? nullptr : std::make_shared<ImportanceFile>(arguments.importance));
    if (comparison->jobs().empty())
        throw Error("--only matches no tensor");
    checkOutputs(arguments.outputs, *comparison);
    Report outline = comparison->outline();
    const std::vector<std::string> labels = labelsFor(outline, arguments.labels);

    const auto cache =
        arguments.usesCache ? std::optional(ReportCache(*comparison, arguments.analysis.exact)) : std::nullopt;
    if (std::optional<Report> cached = cache ? cache->load() : std::nullopt)
        return finish(std::move(*cached), labels, arguments.outputs);
    Analysis analysis(comparison, std::move(outline), arguments.analysis);
    {
        const ProgressLine progress(analysis);
        analysis.run();
    }
    if (cache)
        cache->store(analysis.snapshot());
    return finish(analysis.snapshot(), labels, arguments.outputs);
}

int inspect(const Arguments& arguments) {
    const fs::path& path = arguments.paths.front();
    Report report;
    if (looksLikeReport(path)) {
        report = readReport(path);
        checkOutputs(arguments.outputs, [&](const fs::path& output) {
            if (std::error_code ignored; output != arguments.outputs.json && fs::equivalent(output, path, ignored))
                throw Error(output.string(), "is the report that is being read");
        });
    } else {
        const Comparison alone(nullptr, {std::make_shared<Model>(path)});
        checkOutputs(arguments.outputs, alone);
        report = alone.outline();
    }
    finish(report, labelsFor(report, arguments.labels), arguments.outputs);
    return kDone;
}

int overrides(const Arguments& arguments) {
    const auto model = std::make_shared<Model>(arguments.paths.front());
    if (model->isQuantized() && model->overrides().dialect.empty()) {
        const std::string method = model->checkpoint().config.word("quant_method");
        throw Error(arguments.paths.front().string(),
                    method.empty()
                        ? "has no quantization config"
                        : concat("the config is ", method, "'s; only auto-round's and GPTQ's can be resolved"));
    }
    checkOutputs(arguments.outputs, Comparison(nullptr, {model}));
    std::ranges::for_each(model->checkpoint().problems, printProblem);
    std::ranges::for_each(model->notes(), printProblem);
    std::vector<OutputFile> files;
    if (!arguments.outputs.csv.empty())
        files.push_back({arguments.outputs.csv, [&] { return overridesCsv(model->overrides()); }});
    writeAll(files, plainOverrides(model->overrides()));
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
        throw Error("there is no display for the window. The commands compare, inspect, overrides and demo need none; "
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
