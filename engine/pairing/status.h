#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

/// What became of one tensor of one candidate.
enum class Status : uint8_t {
    Ok,
    Absent, ///< only another candidate has it, so that this one has no row in the CSV
    OnlyInReference,
    OnlyInCandidate,
    ShapeMismatch,
    Unsupported,
    Unreadable
};

constexpr auto kStatusNames = std::to_array<std::string_view>(
    {"ok", "absent", "only-in-reference", "only-in-candidate", "shape-mismatch", "unsupported", "unreadable"});

constexpr std::string_view statusName(Status status) {
    return kStatusNames.at(static_cast<size_t>(status));
}
constexpr bool isFailure(Status status) {
    return status >= Status::ShapeMismatch;
}

} // namespace ql
