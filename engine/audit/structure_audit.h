#pragma once

#include "engine/audit/declared_model.h"

namespace ql {

/// Holds a model's config against its tensors: every tensor that the forward pass would ask for must be there, in the
/// shape that the settings give it. It reads no weight. Throws Cancelled.
void auditStructure(const DeclaredModel& declared, Audit& audit, const std::stop_token& stop);

} // namespace ql
