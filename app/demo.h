#pragma once

#include <filesystem>
#include <vector>

namespace ql {

/// Writes the built-in models into `folder` and returns their folders, the original first.
/// Throws Error, before writing anything, if that would replace a file with other contents.
std::vector<std::filesystem::path> writeDemo(const std::filesystem::path& folder);

/// The same, in a folder of the program's own.
std::vector<std::filesystem::path> writeDemoToCache();

} // namespace ql
