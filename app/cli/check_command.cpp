#include "app/cli/check_command.h"

#include "app/cli/inputs.h"
#include "app/cli/output_files.h"
#include "app/cli/terminal.h"
#include "engine/core/text.h"
#include "engine/report/coverage.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/verdict_files.h"
#include "engine/report/finding_text.h"
#include "engine/run/models_to_check.h"

namespace ql {
namespace {

namespace fs = std::filesystem;
using Outcome = ModelVerdict::Outcome;

int statusOf(Outcome outcome) {
    switch (outcome) {
    case Outcome::NotOpened: return kCannotRun;
    case Outcome::Failed: return kFoundFault;
    case Outcome::Incomplete: return kNotAllTested;
    case Outcome::Passed: break;
    }
    return kDone;
}

/// `verdicts` are those on the report's candidates.
std::string summaryOf(const Report& report, std::span<const ModelVerdict> verdicts) {
    // Several get a line each at the very end.
    std::string summary =
        verdicts.size() == 1 ? printable(concat(verdicts[0].label, ": ", verdicts[0].facts)) + "\n" : "";
    if (const std::string coverage = describeCoverage(report); !coverage.empty())
        summary += printable(coverage) + ".\n";
    summary += concat(plainOutputError(report), plainFindings(report), "\n", countFindings(report), ".\n");
    if (const std::vector<std::string> tested = describeTested(report); !tested.empty())
        summary += wrapped(concat("Tested: ", join(tested, "; "), "."), "  ");
    for (const std::string& gap : describeUntested(report))
        summary += concat("Not tested: ", printable(gap), ".\n");
    // A finding starts with an empty line, which the top of the summary does not need.
    return summary.substr(summary.starts_with('\n') ? 1 : 0);
}

class Check {
public:
    explicit Check(const Arguments& arguments) : m_arguments(arguments) {}

    /// `paths` are one model, or a reference and its candidates. Throws Error if nothing of that opens.
    void add(const std::vector<fs::path>& paths) {
        Inputs inputs(m_arguments, paths, Inputs::Takes::OneModelOrResults);
        const auto report = std::make_shared<const Report>(inputs.report(Depth::Weights));
        inputs.close();
        if (untestedIn(*report).any()) // the problems say why; otherwise the findings repeat them
            printProblems(*report);
        else
            printNotes(*report);
        const std::vector<ModelVerdict> verdicts = verdictsOn(*report, m_arguments.failOn);
        m_output.summary += concat(m_output.summary.empty() ? "" : "\n", summaryOf(*report, verdicts));
        m_output.files = textFiles(report, {.json = m_arguments.outputs.json});
        m_verdicts.append_range(verdicts);
        m_files = inputs.files();
        for (const auto& [path, error] : inputs.unopened())
            addUnopened(path, error);
    }

    void addUnopened(const fs::path& path, const Error& error) {
        printProblem(error.what());
        m_unopened.push_back(path);
        const Problem& problem = error.problem();
        // The files that are written hold no local path.
        const Problem portable{
            .file = std::string(fileNameIn(problem.file)), .tensor = problem.tensor, .cause = problem.cause};
        m_verdicts.push_back({.outcome = Outcome::NotOpened,
                              .label = std::string(fileNameIn(path.string())),
                              .problem = portable.text()});
    }

    int finish() {
        if (m_verdicts.size() > 1)
            m_output.summary += "\n" + plainTable(verdictTable(m_verdicts));
        const OutputRequest& outputs = m_arguments.outputs;
        if (!outputs.findings.empty())
            m_output.files.push_back(
                {outputs.findings, [this] { return verdictsJson(m_verdicts, m_arguments.failOn); }});
        if (!outputs.markdown.empty())
            m_output.files.push_back({outputs.markdown, [this] { return verdictsMarkdown(m_verdicts); }});
        for (const fs::path& path : m_unopened)
            m_files.add(path);
        m_output.write(m_files);
        return statusOf(std::ranges::min(m_verdicts, {}, &ModelVerdict::outcome).outcome);
    }

private:
    static void printNotes(const Report& report) {
        for (const ModelInfo& candidate : report.candidates) {
            for (const std::string& note : candidate.notes)
                printProblem(concat(candidate.label, ": ", note));
        }
    }

    const Arguments& m_arguments;
    std::vector<ModelVerdict> m_verdicts;
    CommandOutput m_output;
    /// Of the last model only. Each earlier one made sure, when it was opened, that no output would replace its files.
    InputFiles m_files;
    std::vector<fs::path> m_unopened;
};

} // namespace

int runCheck(const Arguments& arguments) {
    if (!arguments.adapter.empty() && arguments.reference.empty())
        throw Error("--adapter needs the base model as --reference");
    ModelsToCheck models = modelsToCheck(arguments.paths, arguments.reference);
    std::ranges::for_each(models.leftOut, printProblem);
    Check check(arguments);
    if (!arguments.reference.empty()) {
        models.paths.insert(models.paths.begin(), arguments.reference);
        check.add(models.paths);
        return check.finish();
    }
    if (models.paths.size() > 1 && !arguments.outputs.json.empty())
        throw Error("one report holds several models only beside their --reference; --findings takes any number");
    for (const fs::path& path : models.paths) {
        try {
            check.add({path});
        } catch (const BadOutput&) {
            throw;
        } catch (const Error& error) { // it must not keep the other models from being checked
            check.addUnopened(path, error);
        }
    }
    return check.finish();
}

} // namespace ql
