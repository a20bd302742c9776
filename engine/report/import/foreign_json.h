#pragma once

#include "engine/core/json.h"
#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// A LoRA merge report, a trellis manifest or a quantization config. Nothing if `root`, which is `text` parsed, is none
/// of them.
std::optional<Report> reportOfForeignJson(const Json& root, const std::string& text, const std::filesystem::path& path);

} // namespace ql
