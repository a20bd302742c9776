#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/core/json.h"

namespace ql {

/// Reads a GGUF's keys again, as one object. Those that start with `prefix` have their arrays whole, which opening a
/// model only counts. Throws Error.
Json readGgufValues(const SourceFile& file, std::string_view prefix);

} // namespace ql
