#pragma once

#include "engine/forward/graph.h"

namespace ql {

enum class LookupKey : uint8_t { Token, Position };

/// For each token, `width` columns from `firstColumn` on of the row of `table` that its id or its position names.
/// The caller has checked that the table has all those rows.
Value lookUp(Graph& graph, Parameter table, LookupKey key, int64_t firstColumn, int64_t width);

} // namespace ql
