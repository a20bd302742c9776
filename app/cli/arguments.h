#pragma once

#include "app/outputs.h"
#include "engine/analysis/analysis.h"

namespace ql {

enum class Command : uint8_t { Window, Compare, Inspect, Overrides, Demo, Help, Version };

struct Arguments {
    Command command = Command::Window;
    std::vector<std::filesystem::path> paths;
    OutputRequest outputs;
    std::vector<std::string> labels;
    std::optional<Pattern> only;
    std::filesystem::path importance;
    AnalysisOptions analysis;
    bool usesCache = true;
    bool opensDemo = false;
};

/// `words` come after the program's name. Throws Error for bad usage.
Arguments parseArguments(const std::vector<std::string>& words);

std::string helpText();

} // namespace ql
