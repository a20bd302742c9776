#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// The tensor CSV, with any of its columns in any order. Nothing if `text` has no such header. A damaged row becomes an
/// unreadable tensor.
std::optional<Report> reportOfErrorCsv(std::string_view text, const std::filesystem::path& path);

/// Throws Error if `bytes` are such a CSV, with more rows than the limit. Decoding that many to find out would take
/// gigabytes, so this only counts lines.
void checkErrorCsvSize(std::string_view bytes);

} // namespace ql
