#pragma once

#include "app/outputs.h"

namespace ql {

/// What a command has to show for itself.
struct CommandOutput {
    std::vector<OutputFile> files;
    std::string summary;

    /// The summary gives way to a file that is sent to standard output.
    void write(const InputFiles& inputs) const;
};

/// Finds what is wrong with the outputs before the work is done, not after.
void checkOutputs(const OutputRequest& outputs, const std::filesystem::path& another, const InputFiles& inputs);

} // namespace ql
