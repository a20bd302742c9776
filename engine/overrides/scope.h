#pragma once

#include "engine/overrides/resolver.h"

// Which layers a config is about. Only a model's own code knows that for certain, so the tensors have to tell.
namespace ql {

/// The stacks of blocks that have packed layers, or all if none has. Vision towers usually have none.
std::vector<std::string> packedStacks(const std::vector<LinearLayer>& layers);

/// For each layer, whether loaders surely quantize it unless a rule excludes it: it is packed, or lies in a packed
/// stack and is a usual projection or of a kind that is packed in other blocks. Models keep other layers, and the
/// blocks that predict further tokens, at 16 bits without a word in the config.
std::vector<bool> surelyQuantizable(const ModelConfig& config, const std::vector<LinearLayer>& layers);

} // namespace ql
