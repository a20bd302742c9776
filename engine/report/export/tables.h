#pragma once

#include "engine/report/columns.h"

namespace ql {

/// Every column for every candidate and tensor.
std::string tensorCsv(const Report& report);
/// Chosen rows and columns; `columns` index allColumns().
std::string tensorCsv(const Report& report, std::span<const TableRow> rows, std::span<const size_t> columns,
                      char separator = ',');

/// A row per linear layer: declared beside stored.
std::string overridesCsv(const Overrides& overrides);

/// A row per candidate, then a row per candidate and kind.
std::string summaryCsv(const Report& report);

} // namespace ql
