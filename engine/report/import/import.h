#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// True for a file of text that is no part of a model on this disk, and so can only be imported.
bool isImportable(const std::filesystem::path& path);

/// Tells a saved report, or one of the files that other programs write, by its content. Throws Error if it is none of
/// them or is damaged.
Report importFile(const std::filesystem::path& path);

/// Nothing unless it is a file that the planner exported. Throws Error if it cannot be read.
std::optional<SavedPlan> importPlan(const std::filesystem::path& path);

} // namespace ql
