#pragma once

#include "engine/report/summary_tables.h"

namespace ql {

/// `text` with all escaped that Markdown would take for markup or a link.
std::string markdownText(std::string_view text);
std::string markdownTable(const TextTable& table);
/// The items are Markdown already. Empty ones are left out.
std::string bulletList(const std::vector<std::string>& markdownItems);

} // namespace ql
