#pragma once

#include "engine/core/ids.h"
#include "engine/report/detail.h"

#include <array>
#include <optional>
#include <string>

// What is wrong with a model, as values. findings/ makes them from the evidence in a report.
namespace ql {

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
    ZeroTensor,
    ZeroScale,
    EmptyAdapter,
    RouterBias,
    OutlierExpert,
    UnknownFold,
    DeadInputs,
    NearZeroReference,
    NonFiniteOutput,
    Float16Overflow,
    ExcessKl,
    KlLimit,
    ServerMismatch,
};
constexpr auto kFindingCodeNames = std::to_array<std::string_view>(
    {"damaged-file",          "non-finite",        "missing-companion", "config-mismatch",
     "zero-point-convention", "unexplained-error", "wrong-reference",   "missing-tensor",
     "fused-group-conflict",  "outlier-tensor",    "outlier-weight",    "already-quantized",
     "lora-not-applied",      "dead-rule",         "shadowed-rule",     "type-fallback",
     "zero-tensor",           "zero-scale",        "empty-adapter",     "router-bias",
     "outlier-expert",        "unknown-fold",      "dead-inputs",       "near-zero-reference",
     "non-finite-output",     "float16-overflow",  "excess-kl",         "kl-limit",
     "server-mismatch"});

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
