#pragma once

#include "engine/overrides/resolution.h"

// The configs that give one scheme to the whole model, and list the modules that are left out.
namespace ql {

RuleResolution resolveBitsandbytes(const ModelConfig& config, const Modules& modules);
/// For the methods of isEightBitMethod().
RuleResolution resolveEightBits(const ModelConfig& config, const Modules& modules);
RuleResolution resolveMxfp4(const ModelConfig& config, const Modules& modules);
/// Nothing if the config does not say how its layers are quantized.
std::optional<RuleResolution> resolveModelOpt(const ModelConfig& config, const Modules& modules);

/// Fine-grained FP8 and its kin.
bool isEightBitMethod(std::string_view method);
/// The modules that such a config, or any other with a list of them, leaves out.
std::vector<std::string> exclusionsOf(const ModelConfig& config);
/// hf_quant_config.json has ModelOpt's settings under `quantization`, and config.json at the top.
const Json& modelOptSetting(const ModelConfig& config, std::string_view key);
/// ModelOpt's `quant_algo`, in upper case; empty if there is none.
std::string modelOptAlgorithm(const ModelConfig& config);

} // namespace ql
