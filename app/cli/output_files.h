#pragma once

#include "app/outputs.h"

class QApplication;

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

/// Qt keeps references to its arguments. It gets only the program's name, because it would take `--plugin` and the like
/// for its own.
struct QtArguments {
    std::string name = "quantloupe";
    int count = 1;
    std::array<char*, 2> values{name.data(), nullptr};
};

/// Lets plots be drawn without a display, for as long as it lives.
class Offscreen {
public:
    Offscreen();
    ~Offscreen();
    Offscreen(const Offscreen&) = delete;
    Offscreen& operator=(const Offscreen&) = delete;

private:
    QtArguments m_arguments;
    std::unique_ptr<QApplication> m_application;
};

} // namespace ql
