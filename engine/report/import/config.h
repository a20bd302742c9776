#pragma once

#include "engine/containers/model_config.h"
#include "engine/report/report.h"

namespace ql {

/// A quantization config without its model: the rules, and a tensor for each layer that they name. Throws Error.
Report reportOfConfig(const ModelConfig& config);

} // namespace ql
