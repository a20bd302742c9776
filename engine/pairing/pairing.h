#pragma once

#include "engine/pairing/operand.h"

namespace ql {

/// How much each input of a tensor matters.
struct Importance {
    std::vector<float> values; ///< empty for no data
    /// True for a tensor that is stored transposed.
    bool isByRow = false;
};

/// The tensors that are read together: one of the reference, and its counterpart in every candidate.
struct Job {
    std::string name;
    Operand reference;
    std::vector<Operand> candidates;
    /// Null without an entry in an importance matrix. Throws Error.
    std::function<Importance()> readImportance;
    /// An adapter's change or replacement of the tensor; may be null.
    std::shared_ptr<const Operand> adapter;

    /// Of the candidates that can be compared, and their reference.
    [[nodiscard]] uint64_t bytesToRead() const;
};

struct Pairing {
    /// One per tensor that any model has, in natural order. They point into the models.
    std::vector<Job> jobs;
    /// What to tell the user of each candidate; may be empty.
    std::vector<std::string> notes;
    size_t referenceTensors = 0;
};

/// Without a reference there must be one candidate, whose tensors then stand alone.
Pairing pairModels(const Model* reference, const std::vector<ModelPtr>& candidates);

} // namespace ql
