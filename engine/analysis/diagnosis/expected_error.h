#pragma once

#include "engine/formats/scheme.h"
#include "engine/matrix/patch.h"

// The relative L2 that plain rounding to a format gives.
namespace ql {

/// On normally distributed weights, in rows of `cols`.
double usualError(const Scheme& scheme, int64_t cols);

/// On these whole rows of the reference. Never less than the usual.
double errorOnValues(const Scheme& scheme, const Patch& reference, const Patch& candidate);

/// The distance between the levels that suit a group with this largest magnitude.
double stepOf(const Scheme& scheme, double peak);
/// The weights of a row of `cols` that share a scale.
int64_t groupLength(const Scheme& scheme, int64_t cols);
double peakOf(std::span<const float> values);

} // namespace ql
