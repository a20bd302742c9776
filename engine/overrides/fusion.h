#pragma once

#include "engine/overrides/overrides.h"

#include <span>

// vLLM and SGLang load some layers as one matrix: q, k and v; gate and up; all experts of a block; and so on.
namespace ql {

/// One entry of their models' `packed_modules_mapping`.
struct Fusion {
    /// The last word of the fused module's name, by Server.
    std::array<std::string_view, kServerNames.size()> names;
    std::vector<std::string_view> members;
    /// The last word of the module that holds the members, if the members' own names mean something else elsewhere.
    std::string_view parent;
};

std::span<const Fusion> fusions();
/// Null for a layer that is no member of one. An expert's gate and up are members too.
const Fusion* fusionOf(std::string_view layer);
/// The name of the layer `word` beside `layer`.
std::string siblingOf(std::string_view layer, std::string_view word);
/// `model.layers.0.mlp.experts` for a routed expert's layer, or a bank of them; else empty.
std::string_view expertsOf(std::string_view layer);

/// Equal for the layers that must have the same scheme. Empty for a layer that stands alone.
std::string fusedGroupOf(std::string_view layer);

/// Fills in `fusedConflict` for the members of each group that are declared differently.
void findFusedConflicts(std::vector<LayerOverride>& layers);

} // namespace ql
