#include "engine/analysis/diagnosis/expected_error.h"

#include <cmath>

namespace ql {
namespace {

/// Models are loaded in bf16 on their way, whatever they are saved in.
constexpr int kBf16Mantissa = 7;

bool hasGrid(const Scheme& scheme) {
    return scheme.quantized && scheme.mantissaBits == 0;
}

double floatError(int mantissaBits) {
    constexpr double kShareOfLastPlace = 0.21;
    return std::ldexp(kShareOfLastPlace, -mantissaBits);
}

/// The spacing of a plain float's subnormal values.
double leastStepOf(const Scheme& scheme) {
    const int exponentBits = scheme.bits - 1 - scheme.mantissaBits;
    return scheme.quantized || scheme.mantissaBits == 0
               ? 0
               : std::ldexp(1, 2 - (1 << (exponentBits - 1)) - scheme.mantissaBits);
}

} // namespace

double stepOf(const Scheme& scheme, double peak) {
    return std::ldexp(2 * peak, -std::clamp(scheme.bits, 1, 8));
}

int64_t groupLength(const Scheme& scheme, int64_t cols) {
    const int64_t length = scheme.groupSize.value_or(scheme.blockLength);
    return length > 0 ? std::min(length, cols) : cols;
}

double peakOf(std::span<const float> values) {
    float peak = 0;
    for (const float value : values)
        peak = std::max(peak, std::abs(value));
    return peak;
}

double usualError(const Scheme& scheme, int64_t cols) {
    if (!hasGrid(scheme))
        return floatError(scheme.mantissaBits == 0 ? kBf16Mantissa : std::min(scheme.mantissaBits, kBf16Mantissa));
    // About the mean of the largest of that many standard normal values.
    const double peak = std::sqrt(2 * std::log(static_cast<double>(groupLength(scheme, cols) + 1))) - 0.3;
    return std::hypot(stepOf(scheme, peak) / std::sqrt(12), floatError(kBf16Mantissa));
}

double errorOnValues(const Scheme& scheme, const Patch& reference, const Patch& candidate) {
    const int64_t cols = reference.rect().cols;
    const double usual = usualError(scheme, cols);
    const std::optional<Coding> coding = candidate.coding(0, 0);
    // A rotation makes any distribution normal.
    if (coding && coding->isRotated)
        return usual;
    // One scale for all follows a weight that may be anywhere.
    const double leastStep = hasGrid(scheme) && !scheme.groupSize && scheme.blockLength == 0 && coding
                                 ? std::abs(coding->scale)
                                 : leastStepOf(scheme);
    const int64_t length = groupLength(scheme, cols);
    double error = 0;
    double signal = 0;
    for (int64_t row = 0; row < reference.rect().rows; ++row) {
        for (int64_t first = 0; first < cols; first += length) {
            const auto group = reference.row(row).subspan(static_cast<size_t>(first),
                                                          static_cast<size_t>(std::min(length, cols - first)));
            const double step = std::max(leastStep, hasGrid(scheme) ? stepOf(scheme, peakOf(group)) : 0);
            for (const double value : group) {
                error += std::min(value * value, step * step / 12);
                signal += value * value;
            }
        }
    }
    return signal > 0 ? std::max(usual, std::sqrt(error / signal)) : usual;
}

} // namespace ql
