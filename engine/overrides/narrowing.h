#pragma once

#include <string>
#include <vector>

namespace ql {

/// What the author of a pattern may have meant: the same with numbers that end where they are written to end
/// (`layers.1` without `layers.10`), and with its last word whole (`mlp.gate` without `mlp.gate_proj`).
std::vector<std::string> narrowerReadings(std::string_view pattern);

} // namespace ql
