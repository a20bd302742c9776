#pragma once

#include "engine/containers/stored_tensor.h"

namespace ql {

/// Throws Error if there is no header to read. A bad entry costs that tensor only.
Header readSafetensorsHeader(const std::filesystem::path& path, const std::string& name);

} // namespace ql
