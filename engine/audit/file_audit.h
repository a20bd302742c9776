#pragma once

#include "engine/pairing/model.h"
#include "engine/report/audit.h"

// What the names of a model's files and tensors promise. Each adds the defects that it finds.
namespace ql {

/// Its index, the keys of a split GGUF, and what is left over in its folder.
void auditFiles(const Model& model, Audit& audit);
/// The prefixes of its tensors' names, and their ranks. `reference` may be null.
void auditTensorNames(const Model& model, const Model* reference, Audit& audit);
/// The type that a GGUF's name and its general.file_type give.
void auditTypeName(const Model& model, Audit& audit);

} // namespace ql
