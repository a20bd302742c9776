#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// True for a JSON file that is no part of a model, and so can only be a saved report.
bool looksLikeReport(const std::filesystem::path& path);

/// Throws Error if the file is no report, is damaged, or is of a newer format.
Report readReport(const std::filesystem::path& path);

} // namespace ql
