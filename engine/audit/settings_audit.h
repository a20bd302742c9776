#pragma once

#include "engine/audit/declared_model.h"

namespace ql {

/// Holds what a model's settings make it compute against what the reference's do, whether each is a folder or a GGUF.
/// Throws Cancelled.
void auditSettings(const DeclaredModel& declared, const DeclaredModel& reference, Audit& audit,
                   const std::stop_token& stop);

} // namespace ql
