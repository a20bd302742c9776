#pragma once

#include "engine/formats/claims.h"

namespace ql {

/// Offers a checkpoint to every format. The weights point into it.
Claimed claimWeights(const Checkpoint& checkpoint);

} // namespace ql
