#pragma once

#include "engine/core/json.h"
#include "engine/report/report.h"

// Rewrites the JSON of a format 1 report as format 2, before it is read. Format 1 kept problems and steps as
// sentences, which are taken apart here. What is malformed is left for the reader to refuse.
namespace ql::format1 {

/// The report without its tensors.
void migrateRoot(Json& root);
/// One of its tensors, after migrateRoot().
void migrateRecord(Json& record, const Json& root);

/// What can only be told from all of its tensors, once they are read.
void migrateWhole(Report& report);

} // namespace ql::format1
