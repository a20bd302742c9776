#pragma once

#include "engine/containers/model_config.h"
#include "engine/overrides/overrides.h"

namespace ql {

/// Equal for the layers that vLLM and SGLang load as one: q, k and v; gate and up; all experts of a block.
/// Empty for a layer that stands alone.
std::string fusedGroupOf(std::string_view layer);

/// Notes where those servers resolve a layer otherwise than its own loader, or refuse it. `inScope` tells the layers
/// that get the defaults.
void auditForServers(const ModelConfig& config, const std::vector<bool>& inScope, Overrides& overrides);

} // namespace ql
