#pragma once

#include "engine/overrides/resolver.h"

namespace ql {

/// Notes where vLLM and SGLang resolve a layer otherwise than the config's own loader, and what they refuse. It follows
/// their code for NVIDIA's GPUs, at the versions that docs/planning.md names.
void auditForServers(const ModelConfig& config, const Modules& modules, Overrides& overrides);

} // namespace ql
