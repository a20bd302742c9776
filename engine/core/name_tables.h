#pragma once

#include "engine/core/name_parts.h"
#include "engine/core/pattern.h"

#include <vector>

namespace ql {

/// What is known of tensor names: resources/pairing/names.json. The tables select; they hold no logic.
struct NameTables {
    struct Subsystem {
        std::string name;
        Pattern kinds;
    };

    /// Leading words that say how a model was wrapped when it was saved, not which tensor is meant.
    std::vector<std::string> wrappers;
    std::vector<std::string> embeddings;
    std::vector<std::string> heads; ///< the usual name first
    std::string ggufHead;
    /// Modules with a two-dimensional weight that are not linear layers.
    Pattern notLinear;
    Pattern routers;
    /// Tensors whose first dimension counts experts.
    Pattern banks;
    /// Buffers that a loader computes, and what quantizers store about activations.
    Pattern notWeights;
    /// What llama.cpp's converter leaves out, or puts into a file of its own.
    Pattern outsideGguf;
    /// Masks and bounds.
    Pattern mayBeInfinite;
    /// Scales of activations, of the KV cache or of a whole tensor, none of which may be 0.
    Pattern scalarScales;
    /// They choose among experts, so only their differences count.
    Pattern routerBiases;
    /// Layers whose inputs come straight from an activation function.
    Pattern afterActivation;
    /// Layers that are stored as [inputs, outputs].
    std::vector<std::string> conv1dModels;
    Pattern conv1dLayers;
    /// These look at the stack, or outside the blocks at the whole name, and come first.
    std::vector<Subsystem> subsystemsByName;
    std::vector<Subsystem> subsystemsInBlocks;
    std::vector<Subsystem> subsystemsOutsideBlocks;

    static const NameTables& builtIn();

    [[nodiscard]] std::string_view unwrapped(std::string_view name) const;
};

/// Gives the CSV's `subsystem`, such as `main_blocks.attention`.
class Subsystems {
public:
    explicit Subsystems(const StackSizes& sizes = {});

    const std::string& of(const NameParts& parts);

private:
    [[nodiscard]] std::string lookUp(const NameParts& parts) const;

    std::string m_mainStack;
    std::map<std::string, std::map<std::string, std::string>> m_known; ///< by stack and kind
};

} // namespace ql
