#pragma once

#include "engine/core/rect.h"

#include <filesystem>
#include <string>
#include <vector>

// Models of random codes in every format, at any size. They resemble no original.
namespace ql::test {

/// The first is 4-bit GPTQ.
std::vector<std::string> randomFormatNames();

/// Writes `layers` layers named `layers.N.proj`. Both sides of `extent` are multiples of 256. Returns `folder`.
std::filesystem::path writeRandomModel(const std::filesystem::path& folder, const std::string& format, int layers,
                                       Extent extent);
/// Random BF16 under the names that `format` has.
std::filesystem::path writeRandomReference(const std::filesystem::path& folder, const std::string& format, int layers,
                                           Extent extent);

} // namespace ql::test
