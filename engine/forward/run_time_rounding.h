#pragma once

#include "engine/containers/checkpoint.h"

namespace ql {

/// What a model's loader quantizes while it runs, beyond the weights.
struct RunTimeRounding {
    bool ofActivations = false;
    bool ofKvCache = false;
};

/// From its quantization config, and from the scales that it stores for either.
RunTimeRounding runTimeRoundingOf(const Checkpoint& checkpoint);

} // namespace ql
