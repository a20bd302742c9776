#pragma once

#include "engine/forward/model_settings.h"

namespace ql {

/// A rotary position embedding. The formulas are those of transformers' modeling_rope_utils.py.
struct Rope {
    enum class Scaling : uint8_t { None, Linear, Dynamic, Yarn, Llama3, LongRope, Proportional };

    /// How many of a head's features it turns, in pairs.
    int64_t features = 0;
    /// A pair is two neighbours, and not one feature from each half.
    bool isInterleaved = false;
    double base = 0;
    /// Multiplies the features that it turns.
    double gain = 1;

    Scaling scaling = Scaling::None;
    /// How many times longer the scaling makes the context.
    double factor = 1;
    int64_t originalContext = 0;
    /// Yarn and Llama3 leave alone the pairs that turn more often than `fastTurns` within the original context, slow
    /// down by `factor` those that turn less often than `slowTurns`, and blend between.
    double fastTurns = 0;
    double slowTurns = 0;
    /// Yarn rounds the ends of its blend outwards to whole pairs.
    bool roundsBlend = true;
    /// LongRope divides each frequency by one of these, within and past the original context.
    std::vector<double> shortDivisors;
    std::vector<double> longDivisors;
    /// Proportional leaves all but this share of the pairs standing.
    double turningShare = 1;
    /// With Yarn, DeepSeek also multiplies the attention's scores by this.
    double scoreGain = 1;

    bool operator==(const Rope&) const = default;
};

/// The rope of a block whose heads have `headSize` features that it may turn. Throws Error.
Rope ropeOf(const ModelSettings& block, int64_t headSize, bool isSliding);

/// Radians per position, for each pair.
std::vector<double> frequenciesOf(const Rope& rope, int64_t contextLength);

} // namespace ql
