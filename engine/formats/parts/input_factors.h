#pragma once

#include "engine/formats/claims.h"

namespace ql {

/// A layer with a `pre_quant_scale` multiplies its input by that, which is the same as multiplying its columns.
/// Call it once the weight has its decoder.
void applyInputFactors(Layer& tensors, Weight& weight);

} // namespace ql
