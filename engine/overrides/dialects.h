#pragma once

#include "engine/overrides/resolution.h"

// Each kind of config, read as its own loader reads it.
namespace ql {

/// `entry` laid over `base`. Entries never merge with each other, only with the defaults.
DeclaredScheme withSettings(DeclaredScheme base, const Json& entry);
/// "bits 8, group_size 32".
std::string settingsText(const Json& entry);

Resolution resolveExtraConfig(const ModelConfig& config, const Modules& modules);
Resolution resolveDynamic(const ModelConfig& config, const Modules& modules);
Resolution resolveConfigGroups(const ModelConfig& config, const Modules& modules);
Resolution resolveMlx(const ModelConfig& config, const Modules& modules);
Resolution resolveAwq(const ModelConfig& config, const Modules& modules);
Resolution resolveStoredTypes(const Modules& modules);

} // namespace ql
