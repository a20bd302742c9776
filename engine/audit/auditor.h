#pragma once

#include "engine/pairing/model.h"
#include "engine/report/audit.h"

namespace ql {

/// Looks at all that lies around each candidate's weights, by itself and against the reference, which may be null and
/// is read once. It reads no weights. Throws Cancelled.
std::vector<std::shared_ptr<const Audit>>
auditModels(const ModelPtr& reference, const std::vector<ModelPtr>& candidates, const std::stop_token& stop = {});

} // namespace ql
