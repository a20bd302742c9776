#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// Throws Error, which names `path`, if it is no report, is damaged, or is of a newer format.
Report readReport(std::string_view text, const std::filesystem::path& path);

} // namespace ql
