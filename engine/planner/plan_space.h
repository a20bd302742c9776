#pragma once

#include "engine/pairing/importance.h"
#include "engine/planner/plan_types.h"
#include "engine/report/output_error.h"

#include <set>

namespace ql {

/// What gets one type: a linear layer, or for llama.cpp a whole bank of experts.
struct PlanLayer {
    struct Tensor {
        Job job; ///< only its reference is set
        /// With a row per output; `isTransposed` if it is stored the other way.
        Extent extent;
        bool isTransposed = false;
        /// By the table of kinds: the KL divergence that a unit of relative squared error causes.
        double sensitivity = 0;
    };

    std::string name; ///< in the reference, without `.weight`
    /// What the quantizer calls it: tensors for llama.cpp, and modules for the others.
    std::vector<std::string> targets;
    std::vector<Tensor> tensors;
    int64_t weights = 0;
    TypeSet possible = 0;
    /// Layers with the same number must have the same type to be served.
    size_t fusedGroup = 0;
    /// Quantizers leave it alone unless they are asked.
    bool isOptional = false;
    /// A tied embedding is both.
    bool isHead = false;
    bool isEmbedding = false;

    // One per type. Simulation fills all but the bytes.
    std::vector<uint64_t> bytes;
    std::vector<double> squaredErrors;
    /// The estimated KL divergence.
    std::vector<double> damage;

    double squaredWeights = 0;

    /// For each input, where the plan brings an entry that the importance matrix lacks.
    std::vector<float> addedImportance;
    /// What `damage` is without that entry. Empty if there is none.
    std::vector<double> damageWithoutAddition;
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
    /// Of that, the header. Bits per weight leave it out.
    uint64_t headerBytes = 0;
    int64_t weights = 0; ///< of the whole model
    /// The text that the damage was measured on. Without one, it comes from the table of kinds.
    std::optional<ScoredText> measuredOn;
    /// Those for which the table has no figure of their own.
    std::set<std::string> unmeasuredKinds;
    std::vector<std::string> notes;

    /// From the headers. Throws Error if the quantizer cannot take the model.
    PlanSpace(ModelPtr source, Quantizer tool, ImportancePtr file = nullptr);

    [[nodiscard]] const std::vector<PlanType>& types() const { return typesOf(quantizer); }
    [[nodiscard]] TypeId unquantized() const { return static_cast<TypeId>(types().size() - 1); }
    [[nodiscard]] std::vector<std::string_view> names() const;
};

using PlanSpacePtr = std::shared_ptr<const PlanSpace>;

/// llama.cpp if the reference, which comes first, or the first candidate is a GGUF; llm-compressor if that made the
/// candidate; else auto-round, as symmetric as the candidate.
Quantizer usualQuantizer(const std::vector<ModelPtr>& models);

} // namespace ql
