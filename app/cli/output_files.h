#pragma once

#include "app/outputs.h"

namespace ql {

/// What a command has to show for itself.
struct CommandOutput {
    std::vector<OutputFile> files;
    std::string summary;

    /// The summary gives way to a file that is sent to standard output.
    void write() const;
};

/// Finds what is wrong with the outputs before the work is done, not after. `refuseInput` throws for a path that is
/// one.
void checkOutputs(const OutputRequest& outputs, const std::filesystem::path& another,
                  const std::function<void(const std::filesystem::path&)>& refuseInput);

} // namespace ql
