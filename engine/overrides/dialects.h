#pragma once

#include "engine/overrides/resolution.h"

// Each kind of config, read as its own loader reads it.
namespace ql {

/// `entry` laid over `base`. Entries never merge with each other, only with the defaults.
DeclaredScheme withSettings(DeclaredScheme base, const Json& entry);
/// "bits 8, group_size 32".
std::string settingsText(const Json& entry);

/// The starts of the names that auto-round quantized; nothing if its config does not say.
std::optional<std::vector<std::string>> listedBlocks(const ModelConfig& config);
bool startsWithAny(const std::string& name, const std::vector<std::string>& prefixes);

/// A key of GPTQ's `dynamic` is a pattern, with `-:` in front to exclude, or optionally `+:`.
bool isDynamicExclusion(std::string_view key);
std::string_view patternOfDynamicKey(std::string_view key);

/// A target of compressed-tensors is a pattern with this in front, a module's name, or a class such as `Linear`.
constexpr std::string_view kRegexTarget = "re:";
bool isClassTarget(std::string_view target);
/// One member of `config_groups`.
DeclaredScheme schemeOfGroup(const Json& group);

RuleResolution resolveExtraConfig(const ModelConfig& config, const Modules& modules);
RuleResolution resolveDynamic(const ModelConfig& config, const Modules& modules);
RuleResolution resolveConfigGroups(const ModelConfig& config, const Modules& modules);
RuleResolution resolveMlx(const ModelConfig& config, const Modules& modules);
RuleResolution resolveAwq(const ModelConfig& config, const Modules& modules);
RuleResolution resolveStoredTypes(const Modules& modules);

} // namespace ql
