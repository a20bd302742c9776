#pragma once

#include <string>
#include <vector>

namespace ql {

/// transformers renames the experts of Mixtral and its kin when it loads them, and the quantizers see only that. This
/// gives its names for an expert's layer in a checkpoint: two if the layer holds both gate and up.
std::vector<std::string> modulesOfExpert(std::string layer);

} // namespace ql
