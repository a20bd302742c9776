#pragma once

#include "engine/core/json.h"
#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// Throws Error, which names `path`, if it is no report, is damaged, or is of a newer format.
Report readReport(const Json& root, const std::filesystem::path& path);

} // namespace ql
