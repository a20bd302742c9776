#include "app/cli/output_files.h"

#include "app/cli/terminal.h"
#include "engine/core/files.h"
#include "engine/core/system.h"
#include "engine/core/text.h"
#include "engine/report/summary.h"

#include <set>

namespace ql {

namespace fs = std::filesystem;

void printProblems(const Report& report) {
    constexpr size_t kMostProblems = 20;
    for (const CandidateId candidate : report.candidateIds()) {
        std::vector<std::string> problems = problemsOf(report, candidate);
        if (problems.size() > kMostProblems) {
            problems[kMostProblems] =
                concat("and ", problems.size() - kMostProblems, " more; --json keeps every message");
            problems.resize(kMostProblems + 1);
        }
        for (const std::string& problem : problems)
            printProblem(concat(report.candidates[candidate].label, ": ", problem));
    }
}

void CommandOutput::write(const InputFiles& inputs) const {
    bool isOutputTaken = false;
    for (const OutputFile& file : files) {
        // Saving by rename would take the file from under whoever redirected us to it, and wipe a log.
        if (file.path == "-" || isStandardOutput(file.path)) {
            printOutput(file.makeBytes());
            isOutputTaken = true;
        } else {
            writeOutput(file, inputs);
        }
    }
    if (!isOutputTaken)
        printOutput(summary);
}

void checkOutputs(const OutputRequest& outputs, const fs::path& another, const InputFiles& inputs) try {
    if (!outputs.plotFolder.empty()) {
        createFolder(outputs.plotFolder);
        // A plot is written through a link of its name.
        for (const fs::directory_entry& entry : fs::directory_iterator(outputs.plotFolder)) {
            if (entry.path().extension() == concat(".", kPlotFormatNames.at(static_cast<size_t>(outputs.plotFormat))))
                inputs.refuseAsOutput(entry.path());
        }
    }
    std::set<fs::path> taken;
    for (const fs::path& path :
         {outputs.csv, outputs.summaryCsv, outputs.json, outputs.markdown, outputs.findings, another}) {
        if (path.empty())
            continue;
        if (!taken.insert(fs::absolute(path).lexically_normal()).second)
            throw Error(path.string(), "is given for two outputs");
        if (!fs::is_directory(fs::absolute(path).parent_path()))
            throw Error(path.string(), "cannot be written: its folder does not exist");
        if (fs::is_directory(path))
            throw Error(path.string(), "cannot be written: it is a folder");
        inputs.refuseAsOutput(path, path == outputs.json);
    }
} catch (const Error& error) {
    throw BadOutput(error.problem());
}

} // namespace ql
