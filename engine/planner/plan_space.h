#pragma once

#include "engine/pairing/importance.h"
#include "engine/planner/rounding_kernel.h"

namespace ql {

/// What gets one type: a linear layer, or for llama.cpp a whole bank of experts.
struct PlanLayer {
    struct Tensor {
        Job job; ///< only its reference is set
        bool isTransposed = false;
    };

    std::string name; ///< in the reference, without `.weight`
    /// What the quantizer calls it: modules for auto-round, and patterns for llama.cpp.
    std::vector<std::string> targets;
    std::vector<Tensor> tensors;
    int64_t weights = 0;
    TypeSet possible = 0;
    /// Layers with the same number must have the same type to be served.
    size_t fusedGroup = 0;
    /// Quantizers leave it alone unless they are asked.
    bool isOptional = false;
    /// The KL divergence that a unit of relative squared error causes.
    double sensitivity = 0;
    /// It makes the logits; simulation adds what that does to its sensitivity.
    bool isHead = false;

    // One per type.
    std::vector<uint64_t> bytes;
    std::vector<Energy> errors; ///< filled by simulate()
    Energy signal;
};

/// All that could be made of one model by one quantizer. It holds on to the model.
struct PlanSpace {
    ModelPtr model;
    ImportancePtr importance;
    Quantizer quantizer = Quantizer::AutoRound;
    std::vector<PlanLayer> layers;
    /// The gains of the norm before the head, if it is known.
    Operand finalNorm;
    /// Of what no plan changes, with the file's header.
    uint64_t fixedBytes = 0;
    int64_t weights = 0; ///< of the whole model
    std::vector<std::string> notes;

    /// From the headers. Throws Error if the quantizer cannot take the model.
    PlanSpace(ModelPtr source, Quantizer tool, ImportancePtr file = nullptr);

    [[nodiscard]] const std::vector<PlanType>& types() const { return typesOf(quantizer); }
    [[nodiscard]] TypeId unquantized() const { return static_cast<TypeId>(types().size() - 1); }
    [[nodiscard]] std::vector<std::string_view> names() const;
};

using PlanSpacePtr = std::shared_ptr<const PlanSpace>;

/// llama.cpp if the reference, which comes first, or the first candidate is a GGUF; else auto-round, as symmetric as
/// that candidate.
Quantizer usualQuantizer(const std::vector<ModelPtr>& models);

} // namespace ql
