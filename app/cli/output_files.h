#pragma once

#include "app/outputs.h"

namespace ql {

// Exit statuses.
constexpr int kDone = 0;
constexpr int kFoundFault = 1;
constexpr int kCannotRun = 2;
constexpr int kNotAllTested = 3;

/// Each candidate's first problems, on standard error.
void printProblems(const Report& report);

/// What a command has to show for itself.
struct CommandOutput {
    std::vector<OutputFile> files;
    std::string summary;

    /// The summary gives way to a file that is sent to standard output.
    void write(const InputFiles& inputs) const;
};

class BadOutput : public Error {
public:
    using Error::Error;
};

/// Finds what is wrong with the outputs before the work is done, not after. Throws BadOutput.
void checkOutputs(const OutputRequest& outputs, const std::filesystem::path& another, const InputFiles& inputs);

} // namespace ql
