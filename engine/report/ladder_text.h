#pragma once

#include "engine/report/ladder.h"
#include "engine/report/output_tables.h"
#include "engine/report/summary.h"

// A ladder in words and rounded figures, for the terminal, the model card and the window alike.
namespace ql {

/// A row per rung. Columns in which no file has a value are left out.
struct LadderTable {
    TextTable text;
    /// For each row, the number behind each of its cells, to sort by.
    std::vector<std::vector<std::optional<double>>> numbers;
};
LadderTable ladderTable(const Report& report, const Ladder& ladder, std::span<const Summary> summaries);

/// Which files are worth their size or, of one or two, how close they are. Nothing before output error is measured.
std::optional<OutputVerdict> ladderVerdict(const Report& report, const Ladder& ladder);
/// Which file to take for `bytes` of memory. Nothing if some fit, but none of those has been measured.
std::optional<OutputVerdict> budgetVerdict(const Report& report, const Ladder& ladder, uint64_t bytes);

} // namespace ql
