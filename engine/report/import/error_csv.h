#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// The tensor CSV, with any of its columns in any order. Nothing if `text` has no such header. A damaged row becomes an
/// unreadable tensor.
std::optional<Report> reportOfErrorCsv(std::string_view text, const std::filesystem::path& path);

} // namespace ql
