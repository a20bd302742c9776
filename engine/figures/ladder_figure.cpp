#include "engine/figures/ladder_figure.h"

#include "engine/core/text.h"
#include "engine/figures/scales.h"
#include "engine/report/model_facts.h"

#include <cmath>

namespace ql {
namespace {

/// A lossless copy has a divergence of 1e-7 and an SNR of 100 dB or more. It is drawn at the edge, so that it does not
/// squeeze the others together.
constexpr double kLeastDivergence = 1e-5;
constexpr double kHighestSnr = 60;

struct Point {
    const Rung* rung;
    double x;
    double y;
    double error;
};

/// The series of the ladder, from the one that is drawn first.
enum Role : uint8_t { kPlain, kBeaten, kBroken, kA, kB, kBest, kRoles };

Role roleOf(const Rung& rung, const LadderMarks& marks, const Rung* best) {
    if (&rung == best)
        return kBest;
    if (rung.isBroken)
        return kBroken;
    if (const auto slot = std::ranges::find(marks.shown, rung.candidate); slot != marks.shown.end())
        return slot == marks.shown.begin() ? kA : kB;
    return rung.beatenBy ? kBeaten : kPlain;
}

std::array<Series, kRoles> seriesByRole(bool isRanked) {
    std::array<Series, kRoles> all;
    all[kPlain] = {.name = isRanked ? "worth its size" : "file", .ink = Ink::Strong, .isInKey = isRanked};
    all[kBeaten] = {.name = "beaten by a file no larger", .ink = Ink::Neutral, .marker = 3};
    all[kBroken] = {.name = "has an error", .ink = Ink::Worse, .marker = 4};
    all[kB] = {.name = "B", .ink = Ink::B, .marker = 1};
    all[kA] = {.name = "A", .ink = Ink::A, .marker = 1};
    all[kBest] = {.name = "best that fits", .ink = Ink::Better, .marker = 2};
    for (Series& series : all) {
        series.style = Series::Style::Points;
        series.labels = Series::Labels::EveryPoint;
    }
    return all;
}

void fitAxes(Panel& panel, const std::vector<Point>& points, bool isRanked) {
    RangeFinder sizes;
    RangeFinder errors(isRanked);
    for (const Point& point : points) {
        sizes.add(point.x);
        for (const double y : {point.y - std::min(point.error, point.y / 2), point.y + point.error})
            errors.add(isRanked ? std::max(y, kLeastDivergence) : std::min(y, kHighestSnr));
    }
    panel.x.range = sizes.range(0.12).widenedTo(0.1 * points.back().x);
    // Harm is a KL divergence too, and so has the logarithmic scale that is wanted.
    panel.y.range = axisRangeFor(isRanked ? metric("harm") : defaultMetric(), errors.range(0.08));
}

} // namespace

Figure ladderFigure(const Report& report, const Ladder& ladder, std::span<const Summary> summaries,
                    const LadderMarks& marks) {
    const bool isRanked = ladder.hasDivergences();
    Figure figure{
        .name = "ladder",
        .title = isRanked ? "Size against KL divergence" : "Size against weight error, which ranks no methods",
        .subtitle = subtitleOf(report, ladder.candidates()),
        .placeholder = report.isComplete() ? "No file has both a size and an error." : "Nothing is measured yet."};
    const bool isInGigabytes = !ladder.rungs.empty() && ladder.rungs.back().bytes >= 1'000'000'000;
    const auto sizeOf = [&](uint64_t bytes) { return static_cast<double>(bytes) / (isInGigabytes ? 1e9 : 1e6); };

    std::vector<Point> points;
    for (const Rung& rung : ladder.rungs) {
        const std::optional<double> snr = isRanked ? std::nullopt : defaultMetric().of(summaries[rung.candidate].all);
        if (rung.bytes > 0 && rung.divergence)
            points.push_back(
                {&rung, sizeOf(rung.bytes), rung.divergence->mean, rung.divergence->standardError.value_or(0)});
        else if (rung.bytes > 0 && snr && !std::isnan(*snr))
            points.push_back({&rung, sizeOf(rung.bytes), *snr, 0});
    }
    if (points.empty())
        return figure;

    Panel& panel = figure.panels.emplace_back(Panel{
        .x = {.title = isInGigabytes ? "File size (GB)" : "File size (MB)"},
        .y = {.title = isRanked ? "KL divergence (lower is better)" : "SNR of the weights (dB)", .isLog = isRanked}});
    fitAxes(panel, points, isRanked);

    const ShortLabels labels(report);
    const Rung* best = marks.budgetBytes ? ladder.bestWithin(*marks.budgetBytes) : nullptr;
    std::array<Series, kRoles> byRole = seriesByRole(isRanked);
    Series frontier{.style = Series::Style::Guide, .ink = Ink::Neutral, .isInKey = false};
    for (const auto& [rung, x, y, error] : points) {
        Series& series = byRole.at(roleOf(*rung, marks, best));
        series.add(x, y);
        series.yErrors.push_back(error);
        series.candidates.push_back(rung->candidate);
        series.pointNames.push_back(labels[rung->candidate]);
        if (isRanked && !rung->beatenBy && !rung->isBroken)
            frontier.add(x, std::max(y, panel.y.range.low));
    }
    panel.series.push_back(std::move(frontier));
    if (const double limit = sizeOf(marks.budgetBytes.value_or(0));
        limit > panel.x.range.low && limit < panel.x.range.high) {
        panel.series.push_back({.name = "budget",
                                .style = Series::Style::Guide,
                                .ink = Ink::Better,
                                .x = {limit, limit},
                                .y = {panel.y.range.low, panel.y.range.high}});
    }
    for (Series& series : byRole) {
        if (!series.x.empty())
            panel.series.push_back(std::move(series));
    }
    return figure;
}

} // namespace ql
