#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ql {

struct ModelsToCheck {
    /// Each is a model, a file of results, or something that will not open.
    std::vector<std::filesystem::path> paths;
    /// What was passed over, and why.
    std::vector<std::string> leftOut;
};

/// Sorts out what a pattern such as `*.gguf` gives. A folder of several models stands for each of them, and the parts
/// of a model for the whole. Among several paths, the reference and what is no model by itself are left out.
/// `reference` may be empty. Throws Error if nothing is left.
ModelsToCheck modelsToCheck(const std::vector<std::filesystem::path>& given, const std::filesystem::path& reference);

} // namespace ql
