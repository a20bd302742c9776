#pragma once

#include "engine/matrix/matrix.h"

#include <cstdint>
#include <limits>
#include <span>

// SIMD passes over runs of values. Every input and output has room for one more vector.
namespace ql {

struct ValueRange {
    float low = std::numeric_limits<float>::infinity();
    float high = -std::numeric_limits<float>::infinity();

    [[nodiscard]] bool isEmpty() const { return low > high; }
};

/// Widens `range` to the finite values.
void widenRange(std::span<const float> values, ValueRange& range);

constexpr uint8_t kNoBin = 255;
/// The bin of each value among `bins` equal parts of `range`; kNoBin if it is not finite.
void findBins(std::span<const float> values, ValueRange range, int bins, uint8_t* out);

/// candidate - reference, but 0 where both hold the same infinity or both NaN.
void subtract(std::span<const float> candidate, const float* reference, float* out);

/// Copies the bits of each magnitude whose bits above `shift` are `prefix`. Returns how many.
size_t selectByPrefix(std::span<const float> values, int shift, uint32_t prefix, uint32_t* out);

/// Copies the values of a tile at points `first` to `first + count - 1` of the R2 low-discrepancy sequence. Its steps
/// are irrational, so that it cannot line up with columns or groups. Writes nothing past `count`.
void pickSample(Tile tile, Extent extent, int64_t first, int64_t count, float* out);

/// Adds the square of each value to `energy` and raises `peak` to its magnitude.
void poolRow(std::span<const float> values, double* energy, float* peak);

} // namespace ql
