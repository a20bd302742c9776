#pragma once

#include "engine/pairing/model.h"
#include "engine/pairing/status.h"

namespace ql {

/// A tensor that is put together from stored ones, in the layout of another.
struct Assembly {
    Shape shape;
    std::function<MatrixPtr()> open;
    Steps steps;
    Scheme scheme;
    uint64_t storedBytes = 0;
};

struct Fold;
using FoldPtr = std::shared_ptr<const Fold>;

/// Where a candidate's tensor may share scale with others; see folds.h.
struct Folding {
    FoldPtr ofInputs;
    FoldPtr ofOutputs;
    /// The reference has it as [inputs, outputs].
    bool isTransposed = false;
};

/// One model's side of a job.
struct Operand {
    Status status = Status::Ok;
    /// The model does not store this tensor; `weight` is the one that it is tied to.
    bool isTied = false;
    Boxed<Problem> problem;         ///< set if the status is a failure
    const Weight* weight = nullptr; ///< null if the model lacks the tensor; of an assembly, its first source
    /// Set if this is one of the experts that are stacked in the weight.
    std::optional<int64_t> slice;
    std::shared_ptr<const Assembly> assembly;
    Folding folding;

    [[nodiscard]] bool isDecodable() const { return weight != nullptr && !weight->problem; }
    [[nodiscard]] std::optional<Shape> shape() const;
    [[nodiscard]] const Scheme& scheme() const { return assembly ? assembly->scheme : weight->scheme; }
    [[nodiscard]] uint64_t storedBytes() const;
    /// True if it has a row per output, whatever its architecture does with a plain tensor.
    [[nodiscard]] bool isRepacked() const { return weight->scheme.quantized && !weight->keepsLayout; }
    /// The decoder, with the matrixExtent() of shape() and any folded scales left in. Throws Error.
    [[nodiscard]] MatrixPtr open() const;
    /// The same values in other rows. An assembly can only be turned from a row into a column.
    [[nodiscard]] MatrixPtr openAs(Extent extent) const;
    /// What is undone to decode and pair it, but for folded scales.
    [[nodiscard]] Steps steps() const;
    void fail(const Problem& reason);
};

constexpr size_t kMaxRows = 2'000'000;

/// What gets a row: a weight, or one expert of a bank.
struct Unit {
    std::string name;
    Operand operand;
};

/// In natural order. `ffn_up_exps.weight` becomes `ffn_up_exps.0.weight` and so on, and `experts.down_proj` becomes
/// `experts.0.down_proj`. Throws Error past kMaxRows.
std::vector<Unit> unitsOf(const Model& model);

} // namespace ql
