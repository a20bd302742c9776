#pragma once

#include "engine/containers/checkpoint.h"
#include "engine/report/summary_tables.h"

// All that a model says of itself, for people to read.
namespace ql {

/// The model's metadata, with that of its tokenizer and generation configs and its chat template, and with the text of
/// each token id. It reads the vocabulary, so it is too slow for every opening. A file that cannot be read becomes a
/// row that says so.
Metadata fullMetadataOf(const Checkpoint& checkpoint);

/// A row per key in order, with a column for each titled model. With `onlyDifferences`, rows on which all agree are
/// left out.
TextTable metadataTable(const std::vector<std::pair<std::string, Metadata>>& models, bool onlyDifferences);

/// A Jinja template that was written on few lines gets one for each statement, indented. Other text stays as it is.
std::string readableTemplate(std::string_view text);

} // namespace ql
