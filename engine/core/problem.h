#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace ql {

/// What went wrong with a file or a tensor. Logic goes by `kind` and `owner`; `cause` is only ever shown.
struct Problem {
    enum class Kind : uint8_t {
        Damaged,
        MissingFile,
        CutShort,
        Incomplete, ///< a tensor that belongs to it is missing
        ShapeMismatch,
        Unsupported,
        /// The system refused, memory ran out or the file changed meanwhile. That says nothing about its contents.
        ReadFailed,
        // With these two the tensor was still measured.
        NonFinite,
        DoubtfulWeights, ///< the format's own loaders disagree on their values
        // These three are no fault of the transfer: the files are as their writer made them.
        StoredTwice,
        StaleIndex, ///< the index promises a tensor that its file does not hold
        FailedRun,  ///< a log says that its program gave up
    };

    /// Whose file it is, seen from the model that the problem is recorded for.
    enum class Owner : uint8_t { Model, Reference, Adapter, ImportanceMatrix };

    Kind kind = Kind::Damaged;
    Owner owner = Owner::Model;
    std::string file;
    std::string tensor;
    std::string cause;

    [[nodiscard]] Problem ownedBy(Owner other) const { return {kind, other, file, tensor, cause}; }
    /// "file: tensor: cause", leaving out what does not apply.
    [[nodiscard]] std::string text() const;
    bool operator==(const Problem&) const = default;
};

constexpr auto kProblemKindNames = std::to_array<std::string_view>(
    {"damaged", "missing-file", "cut-short", "incomplete", "shape-mismatch", "unsupported", "read-failed", "non-finite",
     "doubtful-weights", "stored-twice", "stale-index", "failed-run"});
constexpr auto kProblemOwnerNames =
    std::to_array<std::string_view>({"model", "reference", "adapter", "importance-matrix"});

} // namespace ql
