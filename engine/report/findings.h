#pragma once

#include "engine/core/ids.h"
#include "engine/report/detail.h"

#include <array>
#include <optional>
#include <string>

// What is wrong with a model, as values. analysis/diagnosis.h makes the evidence, and findings/ the findings.
namespace ql {

/// What explains a tensor's values.
enum class Cause : uint8_t {
    Unknown,
    Zeroed,
    Scaled,     ///< by `amount`
    Shifted,    ///< by `amount`
    ZeroPoints, ///< every weight is `amount` steps off
    InputsScaled,
    UnknownFold, ///< the same where the tables know no fold, so that it may be sound
    OutputsScaled,
    Transposed,
    Swapped, ///< with `other`
    HalvesSwapped,
    RowsReordered,
    ColumnsReordered,
    Rotated,
    WildWeights,     ///< as the next, but in more than 1% of the tensor
    WildWeight,      ///< `weight` is `amount` steps off
    BareCodes,       ///< they are stored as plain values, without their scales
    QuantizedBefore, ///< to about `amount` bits
    Nf4Before,
};

constexpr auto kCauseNames = std::to_array<std::string_view>(
    {"unknown", "zeroed", "scaled", "shifted", "zero-points", "inputs-scaled", "unknown-fold", "outputs-scaled",
     "transposed", "swapped", "halves-swapped", "rows-reordered", "columns-reordered", "rotated", "wild-weights",
     "wild-weight", "bare-codes", "quantized-before", "nf4-before"});

/// Only a tensor that is not as it should be has one.
struct Diagnosis {
    Cause cause = Cause::Unknown;
    double amount = 0;
    /// The relative L2 that its format gives on its values; 0 without a reference.
    double expectedError = 0;
    std::string other;
    std::optional<WeightError> weight;

    bool operator==(const Diagnosis&) const = default;
};

enum class Severity : uint8_t { Error, Warning, Info };
constexpr auto kSeverityNames = std::to_array<std::string_view>({"error", "warning", "info"});

constexpr std::string_view severityName(Severity severity) {
    return kSeverityNames.at(static_cast<size_t>(severity));
}

/// docs/findings.md says when each is raised.
enum class FindingCode : uint8_t {
    DamagedFile,
    NonFinite,
    MissingCompanion,
    ConfigMismatch,
    ZeroPointConvention,
    UnexplainedError,
    WrongReference,
    MissingTensor,
    FusedGroupConflict,
    OutlierTensor,
    OutlierWeight,
    AlreadyQuantized,
    LoraNotApplied,
    DeadRule,
    ShadowedRule,
    TypeFallback,
};
constexpr auto kFindingCodeNames = std::to_array<std::string_view>(
    {"damaged-file", "non-finite", "missing-companion", "config-mismatch", "zero-point-convention", "unexplained-error",
     "wrong-reference", "missing-tensor", "fused-group-conflict", "outlier-tensor", "outlier-weight",
     "already-quantized", "lora-not-applied", "dead-rule", "shadowed-rule", "type-fallback"});

constexpr std::string_view codeName(FindingCode code) {
    return kFindingCodeNames.at(static_cast<size_t>(code));
}

/// One cause, however many tensors it touches.
struct Finding {
    FindingCode code = FindingCode::DamagedFile;
    Severity severity = Severity::Info;
    /// Absent if it is about the reference.
    std::optional<CandidateId> candidate;
    std::string tensor;            ///< the one to look at first; may be empty
    std::string seen;              ///< one sentence
    std::string advice;            ///< the cause, as far as it is known, and what to do
    std::vector<TensorId> tensors; ///< that one first
    std::optional<WeightError> weight;

    [[nodiscard]] std::string message() const { return seen + " " + advice; }
    bool operator==(const Finding&) const = default;
};

} // namespace ql
