#pragma once

#include "engine/figures/figure.h"
#include "engine/report/metrics.h"

// How values become colours and axes. Two rules hold everywhere: one outlier does not set a scale, and a scale spans at
// least what one bit would change, so that noise does not look like damage.
namespace ql {

/// The values that a scale is made for.
struct ScaleSample {
    std::vector<double> all;
    std::vector<double> ofQuantized;

    void add(double value, bool isQuantized) {
        all.push_back(value);
        if (isQuantized)
            ofQuantized.push_back(value);
    }
    [[nodiscard]] bool isEmpty() const { return all.empty(); }
};

/// For a map of `metric`. For a metric of error, the best quarter gets no colour, and full red lies at least one
/// bit beyond the worst tenth. In decibels, that tenth starts no further than halfway.
ColorScale colorScaleFor(const Metric& metric, ScaleSample sample);
/// For a map of B's metric minus A's. `values` are some of A's own.
ColorScale differenceScaleFor(const Metric& metric, std::vector<double> differences, std::vector<double> values);
/// Where the scale of a tensor's map ends: at its largest cell, unless that is far beyond all but a few of the others.
double reachOfMaps(const Figure& figure);
/// An axis of `metric` that covers `range`.
Range axisRangeFor(const Metric& metric, Range range);

/// Gives all panels the same axes, which fit their series.
void fitAxesToSeries(Figure& figure);

} // namespace ql
