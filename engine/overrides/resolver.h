#pragma once

#include "engine/containers/model_config.h"
#include "engine/overrides/overrides.h"

namespace ql {

struct LinearLayer {
    std::string name; ///< of the module: no `.weight`
    bool isPacked = false;
};

/// True if the config is auto-round's or GPTQ's.
bool canResolveOverrides(const ModelConfig& config);

/// Resolves `extra_config` as auto-round's loader does, or `dynamic` as GPTQModel's does. The result lists the layers
/// in the order given, and says nothing yet of how they are stored.
Overrides resolveOverrides(const ModelConfig& config, const std::vector<LinearLayer>& layers);

} // namespace ql
