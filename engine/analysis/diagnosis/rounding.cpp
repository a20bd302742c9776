#include "engine/analysis/diagnosis/rounding.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace ql {
namespace {

/// Models are loaded in bf16 on their way, whatever they are saved in.
constexpr int kBf16Mantissa = 7;
constexpr int64_t kSampledStrips = 4;
/// Rounding to steps of 1 leaves errors with this mean square.
constexpr double kErrorPerStep = 1.0 / 12;
/// Below half a step a weight becomes 0, and a format's real steps can be half as large again as stepOf().
constexpr double kResolvedSteps = 0.75;
/// A scale that is itself quantized cannot be much smaller than its neighbours'.
constexpr double kLeastShareOfRow = 1.0 / 16;

double floatError(int mantissaBits) {
    constexpr double kShareOfLastPlace = 0.21;
    return std::ldexp(kShareOfLastPlace, -mantissaBits);
}

} // namespace

Rect groupAround(const WeightError& weight, const Scheme& scheme, int64_t cols) {
    const int64_t length = groupLength(scheme, cols);
    return {weight.row, weight.col / length * length, 1, length};
}

double rmsOfRow(const Survey& survey, int64_t row) {
    return std::sqrt(survey.rows.at(row, 0).reference / static_cast<double>(survey.rows.rectOf(0).area()));
}

double errorBeyondClipping(std::span<const float> reference, std::span<const float> candidate) {
    const auto [low, high] = std::ranges::minmax(candidate);
    double error = 0;
    for (const auto [original, stored] : std::views::zip(reference, candidate))
        error += std::pow(stored - std::clamp(original, low, high), 2);
    return error;
}

bool isClippedWithItsGroup(const WeightError& weight, const Scheme& scheme, std::span<const float> reference,
                           std::span<const float> candidate) {
    constexpr double kMostUnexplained = 0.05; // of the group's energy
    const auto [low, high] = std::ranges::minmax(candidate);
    return scheme.layout == Layout::Ggml && low < 0 && high > 0 &&
           std::clamp(weight.reference, low, high) == weight.candidate &&
           errorBeyondClipping(reference, candidate) < kMostUnexplained * sumsOf(reference, candidate).candidate();
}

double peakOf(std::span<const float> values) {
    float peak = 0;
    for (const float value : values)
        peak = std::max(peak, std::abs(value));
    return peak;
}

double usualErrorOf(const Scheme& scheme, int64_t cols) {
    if (!hasGrid(scheme)) {
        const double once =
            floatError(scheme.mantissaBits == 0 ? kBf16Mantissa : std::min(scheme.mantissaBits, kBf16Mantissa));
        return scheme.quantized ? once : 2 * once; // some casts cut off where they should round
    }
    // About the mean of the largest of that many standard normal values.
    const double peak = std::sqrt(2 * std::log(static_cast<double>(groupLength(scheme, cols) + 1))) - 0.3;
    return std::hypot(stepOf(scheme, peak) * std::sqrt(kErrorPerStep), floatError(kBf16Mantissa));
}

RoundingModel::RoundingModel(MatrixPtr reference, const Expectation& expectation, const std::stop_token& stop)
    : m_reference(std::move(reference)), m_expectation(expectation), m_stop(stop),
      m_stripRows(std::clamp<int64_t>((1 << 18) / m_reference->extent().cols, 1, 32)),
      m_groupLength(groupLength(expectation.scheme, m_reference->extent().cols)) {}

const RoundingModel::Strip& RoundingModel::stripAt(int64_t index) {
    const int64_t top = index * m_stripRows;
    if (const auto known = std::ranges::find(m_strips, top, [](const Strip& strip) { return strip.values.rect().row; });
        known != m_strips.end())
        return *known;
    if (std::ssize(m_strips) == kSampledStrips)
        m_strips.pop_back();
    const int64_t cols = m_reference->extent().cols;
    Strip& strip = m_strips.emplace_front(Strip{Patch(m_reference, {top, 0, m_stripRows, cols}, m_stop), {}, {}});
    for (int64_t row = 0; row < strip.values.rect().rows; ++row) {
        float& rowPeak = strip.rowPeaks.emplace_back(0);
        for (int64_t first = 0; first < cols; first += m_groupLength) {
            const auto group = strip.values.row(row).subspan(
                static_cast<size_t>(first), static_cast<size_t>(std::min(m_groupLength, cols - first)));
            rowPeak = std::max(rowPeak, strip.groupPeaks.emplace_back(static_cast<float>(peakOf(group))));
        }
    }
    return strip;
}

Rounding RoundingModel::of(const Rect& part) {
    const Scheme& scheme = m_expectation.scheme;
    const double stepPerPeak = hasGrid(scheme) && !m_expectation.isRotated ? stepOf(scheme, 1) : 0;
    const int64_t groups = ceilDiv(m_reference->extent().cols, m_groupLength);
    double signal = 0;
    double error = 0;
    double unresolved = 0;
    double reach = 0;
    double count = 0;
    double largest = 0;
    const auto addRun = [&](std::span<const float> values, double groupPeak, double rowPeak) {
        const double step = std::max(m_expectation.leastStep, stepPerPeak * groupPeak);
        // The scale may really be that of a larger weight elsewhere in the row.
        const double mostPeak = std::max(groupPeak, scheme.hasGroupIndex ? rowPeak : kLeastShareOfRow * rowPeak);
        const double resolved = kResolvedSteps * std::max(step, stepPerPeak * mostPeak);
        for (const double value : values) {
            if (!std::isfinite(value))
                continue;
            signal += value * value;
            largest = std::max(largest, value * value);
            error += std::min(value * value, step * step * kErrorPerStep);
            unresolved += std::abs(value) < resolved ? value * value : 0;
        }
        reach += rowPeak * rowPeak * static_cast<double>(values.size());
        count += static_cast<double>(values.size());
    };

    const Rect strips = part.inBlocksOf({m_stripRows, 1});
    for (int64_t index = strips.row; index < strips.endRow(); index += ceilDiv(strips.rows, kSampledStrips)) {
        const Strip& strip = stripAt(index);
        const Rect sample = part.clippedTo(strip.values.rect());
        for (int64_t row = sample.row - strip.values.rect().row, end = row + sample.rows; row < end; ++row) {
            for (int64_t first = part.col; first < part.endCol(); first = (first / m_groupLength + 1) * m_groupLength) {
                const int64_t group = first / m_groupLength;
                const int64_t length = std::min((group + 1) * m_groupLength, part.endCol()) - first;
                addRun(strip.values.row(row).subspan(static_cast<size_t>(first), static_cast<size_t>(length)),
                       strip.groupPeaks[static_cast<size_t>(row * groups + group)],
                       strip.rowPeaks[static_cast<size_t>(row)]);
            }
        }
    }
    if (signal == 0)
        return {m_expectation.usualError, 0, reach / count};
    return {std::max(m_expectation.usualError, std::sqrt(error / signal)), unresolved / signal, reach / count,
            largest / signal};
}

} // namespace ql
