#pragma once

#include "engine/containers/importance_file.h"
#include "engine/pairing/pairing.h"

namespace ql {

using ImportancePtr = std::shared_ptr<const ImportanceFile>;

/// Gives each job that the file has an entry for a way to read it, in the reference's layout. Returns how many.
/// `describer` is the model whose architecture says how names translate.
size_t attachImportance(const ImportancePtr& file, const Model& reference, const Model& describer,
                        std::vector<Job>& jobs);

} // namespace ql
