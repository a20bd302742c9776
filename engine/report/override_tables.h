#pragma once

#include "engine/overrides/families.h"
#include "engine/report/summary_tables.h"

// A model's overrides in words, for the terminal and the window alike.
namespace ql {

/// "Default: 4-bit, group 64. 12 of 43 linear layers overridden. ..."
std::string describeOverrides(const Overrides& overrides);
/// A row per family.
TextTable rulesTable(const std::vector<RuleFamily>& families);
/// A row per kind of layer and trouble: a contradiction with what is stored, or with a server.
TextTable auditTable(const Overrides& overrides);

/// "+1.2 MB"; empty if it is unknown.
std::string costText(std::optional<int64_t> bytes);
/// The rule that won, or the pattern that it was expanded from.
std::string winnerOf(const Overrides& overrides, const LayerOverride& layer);
std::string losersOf(const Overrides& overrides, const LayerOverride& layer);
/// All that is known of one layer, a line each.
std::string describeLayer(const Overrides& overrides, const LayerOverride& layer);

} // namespace ql
