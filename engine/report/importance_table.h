#pragma once

#include "engine/containers/importance_file.h"
#include "engine/report/summary_tables.h"

namespace ql {

/// A row per tensor of an importance matrix: how large its activations are, and how much of that is in one input.
/// Throws Error.
TextTable importanceTable(const ImportanceFile& file);

} // namespace ql
