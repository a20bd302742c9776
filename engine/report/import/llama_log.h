#pragma once

#include "engine/report/report.h"

#include <filesystem>

namespace ql {

/// What llama.cpp's converter or llama-quantize printed, from 2023 on, with any text around it. Each run of
/// llama-quantize is a candidate. Nothing if `text` has no line of a tensor.
std::optional<Report> reportOfLlamaLog(const std::string& text, const std::filesystem::path& path);

} // namespace ql
