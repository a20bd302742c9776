#include "engine/figures/scales.h"

#include <cmath>

namespace ql {
namespace {

constexpr double kDecibelsPerBit = 6;
/// One bit less doubles the error, and so makes its energy four times as large.
constexpr double kEnergyPerBit = 4;

void keepPlottable(std::vector<double>& values, bool isLog) {
    std::erase_if(values, [isLog](double value) { return !std::isfinite(value) || (isLog && value <= 0); });
}

/// `fallback` if there are no values.
double quantileOf(std::vector<double>& values, double share, double fallback = 0) {
    if (values.empty())
        return fallback;
    const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
    std::ranges::nth_element(values, place);
    return *place;
}

/// It reaches the largest value, unless that is more than twice what nine in ten stay below.
Range aroundZero(std::vector<double> values, double leastReach) {
    std::ranges::transform(values, values.begin(), [](double value) { return std::abs(value); });
    const double largest = quantileOf(values, 1);
    const double reach = std::max(leastReach, std::min(largest, 2 * quantileOf(values, 0.9)));
    const double shown = reach > 0 ? reach : std::max(largest, 1e-30);
    return {-shown, shown};
}

Range errorRange(const Metric& metric, std::vector<double> values) {
    // From the edge of the best quarter to that of the worst tenth.
    const bool isWorseWhenLower = metric.worse == Metric::Worse::WhenLower;
    const double low = quantileOf(values, isWorseWhenLower ? 0.1 : 0.25, 1);
    const double high = quantileOf(values, isWorseWhenLower ? 0.75 : 0.9, 1);
    switch (metric.display.notation) {
    case Metric::Notation::Decibels: return {low - std::max(kDecibelsPerBit, high - low), high};
    case Metric::Notation::NearOne: return {1 - kEnergyPerBit * std::max(1 - low, 1e-6), high};
    default: return {low, high * kEnergyPerBit};
    }
}

/// About what one bit more or less does to a tensor whose metric is `usual`.
double changeByOneBit(const Metric& metric, double usual) {
    switch (metric.display.notation) {
    case Metric::Notation::Decibels: return kDecibelsPerBit;
    case Metric::Notation::NearOne: return 1 - usual;
    default: return std::abs(usual);
    }
}

std::optional<int> decimalsOf(const Metric& metric) {
    switch (metric.display.notation) {
    case Metric::Notation::Decibels: return 1;
    case Metric::Notation::NearOne: return 4;
    default: return std::nullopt;
    }
}

} // namespace

ColorScale colorScaleFor(const Metric& metric, ScaleSample sample) {
    // Plain tensors that were merely cast have 40 to 150 dB less error than the rest.
    const bool isOfQuantized = metric.measures == Metric::Measures::Error && !sample.ofQuantized.empty();
    std::vector<double> values = std::move(isOfQuantized ? sample.ofQuantized : sample.all);
    ColorScale scale{
        .title = metric.titleWithUnit(), .isLog = metric.scale == Metric::Scale::Log, .decimals = decimalsOf(metric)};
    keepPlottable(values, scale.isLog);
    if (metric.scale == Metric::Scale::Signed) {
        scale.kind = ColorScale::Kind::Signed;
        scale.range = aroundZero(std::move(values), 0);
    } else if (metric.worse == Metric::Worse::WhenFarFromOne) {
        scale.kind = ColorScale::Kind::Signed;
        scale.range = {0, 2};
    } else if (metric.measures == Metric::Measures::Error) {
        scale.kind = ColorScale::Kind::Error;
        scale.isReversed = metric.worse == Metric::Worse::WhenLower;
        scale.range = errorRange(metric, std::move(values));
    } else {
        RangeFinder all(scale.isLog);
        std::ranges::for_each(values, [&](double value) { all.add(value); });
        scale.range = axisRangeFor(metric, all.range());
    }
    return scale;
}

ColorScale differenceScaleFor(const Metric& metric, std::vector<double> differences, std::vector<double> values) {
    keepPlottable(differences, false);
    keepPlottable(values, false);
    const double leastReach = changeByOneBit(metric, quantileOf(values, 0.5));
    const bool isError = metric.measures == Metric::Measures::Error && metric.scale != Metric::Scale::Signed;
    return {.kind = isError ? ColorScale::Kind::BetterOrWorse : ColorScale::Kind::Signed,
            .isReversed = isError && metric.worse == Metric::Worse::WhenLower,
            .title = "Difference in " + metric.titleWithUnit(),
            .range = aroundZero(std::move(differences), leastReach),
            .decimals = decimalsOf(metric)};
}

double reachOfMaps(const Figure& figure) {
    constexpr size_t kSampled = 20'000;
    double largest = 0;
    std::vector<double> sample;
    for (const Panel& panel : figure.panels) {
        const std::span<const float> values =
            panel.maps.empty() ? std::span<const float>() : panel.maps.back().values();
        for (const float value : values)
            largest = std::isfinite(value) ? std::max<double>(largest, std::abs(value)) : largest;
        // An odd stride, which does not keep to the same few columns.
        for (size_t i = 0; i < values.size(); i += values.size() / kSampled | 1)
            sample.push_back(std::abs(values[i]));
    }
    keepPlottable(sample, false);
    const double bulk = 2 * quantileOf(sample, 0.998);
    const double reach = bulk > 0 ? std::min(largest, bulk) : largest;
    return reach > 0 ? reach : 1;
}

Range axisRangeFor(const Metric& metric, Range range) {
    if (metric.scale == Metric::Scale::Log) {
        const Range exponents = Range{std::log2(range.low), std::log2(range.high)}.widenedTo(1);
        return {std::exp2(exponents.low), std::exp2(exponents.high)};
    }
    if (metric.display.notation == Metric::Notation::Decibels)
        return range.widenedTo(kDecibelsPerBit);
    return metric.display.notation == Metric::Notation::Bits ? range.widenedTo(1) : range;
}

void fitAxesToSeries(Figure& figure) {
    if (figure.panels.empty())
        return;
    RangeFinder x(figure.panels.front().x.isLog);
    RangeFinder y(figure.panels.front().y.isLog);
    for (const Panel& panel : figure.panels) {
        for (const Series& series : panel.series) {
            std::ranges::for_each(series.x, [&](double value) { x.add(value); });
            std::ranges::for_each(series.y, [&](double value) { y.add(value); });
        }
    }
    for (Panel& panel : figure.panels) {
        panel.x.range = x.range(0.04);
        panel.y.range = y.range(0.08);
    }
}

} // namespace ql
