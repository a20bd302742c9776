#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

// Small files, whole. Weights go through containers/reader.h.
namespace ql {

/// Throws Error if the file cannot be read or is larger than `limitBytes`.
std::string readWholeFile(const std::filesystem::path& path, uint64_t limitBytes);

/// Writes all of `bytes` or, throwing Error, leaves `path` as it was.
void writeWholeFile(const std::filesystem::path& path, std::string_view bytes);

/// Creates a folder and its parents. Throws Error.
void createFolder(const std::filesystem::path& path);

/// A file that is built into the program, by its path under resources/.
std::string readResource(std::string_view name);

/// The user's cache folder for this program. It may not exist yet.
std::filesystem::path cacheFolder();

} // namespace ql
