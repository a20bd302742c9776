#pragma once

#include "engine/formats/weight.h"
#include "engine/overrides/overrides.h"

#include <span>

// The tensors that stand beside a layer's codes, held against those of other layers. In both functions `weights` has
// the weight of each layer in `layers`.
namespace ql {

struct ModelConfig;

/// Fills in `missingCompanions`. A layer that cannot be decoded without a tensor has a problem already; these are the
/// tensors that only a loader needs, or that a decoder takes to be optional.
void findMissingCompanions(const ModelConfig& config, std::span<Weight* const> weights,
                           std::span<LayerOverride> layers);

/// Sets each weight's `fusedGlobalScale`, but not that of the first member of a fused group.
void linkGlobalScales(std::span<Weight* const> weights, std::span<const LayerOverride> layers);

/// NVFP4's one scale for the whole layer, or null.
const StoredTensor* globalScaleOf(const Weight& weight);

} // namespace ql
