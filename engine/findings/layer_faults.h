#pragma once

#include "engine/findings/inspection.h"

// What the findings on a model's overrides share. They are about layers, where other findings are about tensors.
namespace ql {

using Layers = std::vector<const LayerOverride*>;

Layers layersWhere(const Inspection& model, const std::function<bool(const LayerOverride&)>& test);
TensorIds tensorsOf(const Inspection& model, const Layers& layers);
/// "model.layers.0.mlp.up_proj and 3 more layers".
std::string named(const Layers& layers);

/// fused-group-conflict and server-mismatch.
void findServerFaults(Inspection& model);

} // namespace ql
