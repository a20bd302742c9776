#pragma once

#include "engine/core/problem.h"

#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

/// What became of one tensor of one candidate.
enum class Status : uint8_t {
    Ok,
    NotComputed, ///< the run has not reached it, or was told to leave it out
    Absent,      ///< only another candidate has it, so that this one has no row in the CSV
    OnlyInReference,
    OnlyInCandidate,
    ShapeMismatch,
    Unsupported,
    Unreadable
};

constexpr auto kStatusNames =
    std::to_array<std::string_view>({"ok", "not-computed", "absent", "only-in-reference", "only-in-candidate",
                                     "shape-mismatch", "unsupported", "unreadable"});

constexpr std::string_view statusName(Status status) {
    return kStatusNames.at(static_cast<size_t>(status));
}
/// Of a tensor that `problem` kept from being measured.
constexpr Status statusAfter(Problem::Kind problem) {
    switch (problem) {
    case Problem::Kind::ShapeMismatch: return Status::ShapeMismatch;
    case Problem::Kind::Unsupported: return Status::Unsupported;
    default: return Status::Unreadable;
    }
}

constexpr bool isFailure(Status status) {
    return status >= Status::ShapeMismatch;
}

} // namespace ql
