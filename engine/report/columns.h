#pragma once

#include "engine/report/metrics.h"

#include <functional>
#include <variant>

namespace ql {

/// One candidate's tensor.
struct TableRow {
    TensorId tensor{};
    CandidateId candidate{};

    bool operator==(const TableRow&) const = default;
};

/// Empty where it does not apply.
using Cell = std::variant<std::monostate, std::string, double, int64_t, bool>;

/// A column of the per-tensor table, in the CSV and in the window.
struct Column {
    std::string_view id;
    std::string title;
    std::string_view definition;
    const Metric* metric = nullptr;
    std::function<Cell(const Report&, TableRow)> cell;
};

/// In the order of the CSV.
const std::vector<Column>& allColumns();

/// Candidate by candidate, tensors in natural order.
std::vector<TableRow> allRows(const Report& report);

} // namespace ql
