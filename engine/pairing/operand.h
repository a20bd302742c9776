#pragma once

#include "engine/pairing/model.h"
#include "engine/pairing/status.h"

namespace ql {

/// A tensor that is put together from stored ones, in the layout of another.
struct Assembly {
    Shape shape;
    std::function<MatrixPtr()> open;
    std::vector<std::string> steps; ///< for people
    Scheme scheme;
    uint64_t storedBytes = 0;
};

/// One model's side of a job.
struct Operand {
    Status status = Status::Ok;
    std::string message;            ///< names file, tensor and cause if the status is a failure
    const Weight* weight = nullptr; ///< null if the model lacks the tensor; of an assembly, its first source
    /// Set if this is one of the experts that are stacked in the weight.
    std::optional<int64_t> slice;
    std::shared_ptr<const Assembly> assembly;
    /// The model does not store this tensor; `weight` is the one that it is tied to.
    bool isTied = false;

    [[nodiscard]] bool isDecodable() const { return weight != nullptr && !weight->problem; }
    [[nodiscard]] std::optional<Shape> shape() const;
    [[nodiscard]] const Scheme& scheme() const { return assembly ? assembly->scheme : weight->scheme; }
    [[nodiscard]] uint64_t storedBytes() const;
    /// The decoder, with the matrixExtent() of shape(). Throws Error.
    [[nodiscard]] MatrixPtr open() const;
    /// The same values in other rows. Not for an assembly.
    [[nodiscard]] MatrixPtr openAs(Extent extent) const;
    /// What was undone to pair it, for people.
    [[nodiscard]] std::string transformText() const;
    void fail(const Error& error);
};

/// What gets a row: a weight, or one expert of a bank.
struct Unit {
    std::string name;
    Operand operand;
};

/// In natural order. `ffn_up_exps.weight` becomes `ffn_up_exps.0.weight` and so on, and `experts.down_proj` becomes
/// `experts.0.down_proj`.
std::vector<Unit> unitsOf(const Model& model);

} // namespace ql
