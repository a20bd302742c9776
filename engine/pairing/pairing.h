#pragma once

#include "engine/pairing/model.h"
#include "engine/pairing/status.h"
#include "engine/pairing/transforms.h"

namespace ql {

/// One model's side of a job.
struct Operand {
    Status status = Status::Ok;
    std::string message;            ///< names file, tensor and cause if the status is a failure
    const Weight* weight = nullptr; ///< null if the model lacks the tensor
    std::vector<const Transform*> transforms;
    /// The model does not store this tensor; `weight` is the one that it is tied to.
    bool isTied = false;

    [[nodiscard]] bool isDecodable() const { return weight != nullptr && !weight->problem; }
    /// In the reference's layout.
    [[nodiscard]] std::optional<Shape> shape() const;
    /// The decoder, in the reference's layout.
    [[nodiscard]] MatrixPtr open() const;
    /// What was undone to pair it, for people.
    [[nodiscard]] std::string transformText() const;
};

/// The tensors that are read together: one of the reference, and its counterpart in every candidate.
struct Job {
    std::string name;
    Operand reference;
    std::vector<Operand> candidates;
};

/// One job per tensor that any model has, in natural order. Without a reference there must be one candidate, whose
/// tensors then stand alone. The jobs point into the models.
std::vector<Job> pairModels(const Model* reference, const std::vector<ModelPtr>& candidates);

} // namespace ql
