#pragma once

#include "engine/report/summary_tables.h"

// Where a model's bytes go.
namespace ql {

/// The attention or the MLPs of one stack, a large tensor outside the blocks, or all norms and biases.
struct ByteShare {
    std::string name;
    Totals totals;
    /// Its storage formats, with the most bytes first.
    std::vector<std::string> formats;
};

/// Largest first. Empty if the sizes are unknown.
std::vector<ByteShare> byteSharesOf(const Report& report, CandidateId candidate);
TextTable byteSharesTable(std::span<const ByteShare> shares);

} // namespace ql
