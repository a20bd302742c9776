#pragma once

#include "engine/report/summary_tables.h"

namespace ql {

/// In lines of a terminal's width, of which all but the first start with `indent`.
std::string wrapped(std::string_view paragraph, std::string_view indent);
/// In aligned columns, for a terminal.
std::string plainTable(TextTable table);

/// For the terminal, what the window's Summary shows: all about one model, or a table of several.
std::string plainSummary(const Report& report);
/// The table of output error, with its verdict and what it covers; empty if no candidate was run.
std::string plainOutputError(const Report& report);
/// Each finding in full, wrapped; empty if there is none.
std::string plainFindings(const Report& report);
/// The rules with their counts, and each layer that contradicts its config.
std::string plainOverrides(const Overrides& overrides);

} // namespace ql
