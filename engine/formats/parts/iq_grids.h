#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ql {

/// The lattice points of one of ggml's IQ types, end to end: resources/gguf/iq_grids.json.
const std::vector<int8_t>& iqGrid(std::string_view type);

} // namespace ql
