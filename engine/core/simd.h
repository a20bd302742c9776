#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// No vector in the engine holds more floats than this. Buffers are padded to a multiple of it.
constexpr int kMaxLanes = 16;

/// The instruction sets that are built in and that this processor runs, best first.
std::vector<std::string> simdTargets();

/// Uses one of simdTargets() from now on, or the best for an empty name. Call it while no analysis runs.
void selectSimdTarget(std::string_view name);

/// The instruction set in use.
std::string currentSimdTarget();

} // namespace ql
