#include "engine/figures/drift_figure.h"

#include "engine/core/text.h"
#include "engine/figures/scales.h"
#include "engine/report/model_facts.h"

#include <cmath>
#include <ranges>

namespace ql {
namespace {

/// The embedding stands before block 0. An exact hidden state has no place on a log scale, and leaves a gap.
Series withDrift(Series series, const std::vector<double>& drift) {
    for (size_t index = 0; index < drift.size(); ++index) {
        series.add(static_cast<double>(index) - 1, drift[index] > 0 ? 100 * drift[index] : std::nan(""));
        series.pointNames.push_back("after " + Stage::ofHiddenState(index).text());
    }
    return series;
}

/// An embedding that was merely cast has a millionth of the blocks' error, and must not set the scale.
std::optional<Range> rangeOfBlocks(const Panel& panel) {
    RangeFinder blocks(true);
    for (const Series& series : panel.series) {
        for (const double error : series.y | std::views::drop(1))
            blocks.add(error);
    }
    return blocks.isEmpty() ? std::nullopt : std::optional(blocks.range(0.1));
}

} // namespace

Figure driftFigure(const Report& report, std::span<const CandidateId> candidates) {
    // Lines of more files than A and B are told apart by the names at their ends.
    const bool areMany = candidates.size() > 2;
    const ShortLabels labels(report);
    Figure figure{.name = "drift",
                  .title = "Where the model drifts: the error of its hidden state",
                  .subtitle = namesOf(report, candidates),
                  .placeholder = "No hidden state differs from the reference's."};
    Panel panel{.x = {.title = "After block (−1 is the embedding)", .isInteger = true},
                .y = {.title = "Error (%)", .isLog = true}};
    bool isMeasured = false;
    for (size_t place = 0; const CandidateId candidate : candidates) {
        const OutputError& output = *report.candidates[candidate].output;
        const Ink ink = areMany ? inkOfKind(place) : inkOfSlot(place);
        isMeasured |= !output.drift.empty();
        if (std::ranges::any_of(output.drift, [](double error) { return error > 0; })) {
            panel.series.push_back(withDrift({.name = labels[candidate],
                                              .style = areMany ? Series::Style::Line : Series::Style::MarkedLine,
                                              .ink = ink,
                                              .marker = static_cast<int>(place),
                                              .isInKey = !areMany,
                                              .labels = areMany ? Series::Labels::NameAtEnd : Series::Labels::None},
                                             output.drift));
            if (output.control && !areMany) {
                panel.series.push_back(withDrift(
                    {.name = "plain rounding like " + labels[candidate], .style = Series::Style::Guide, .ink = ink},
                    output.control->drift));
            }
        }
        ++place;
    }
    if (!isMeasured)
        figure.placeholder = "No hidden states have been compared.";
    if (!panel.series.empty())
        figure.panels.push_back(std::move(panel));
    fitAxesToSeries(figure);
    if (!figure.panels.empty())
        figure.panels.front().y.range = rangeOfBlocks(figure.panels.front()).value_or(figure.panels.front().y.range);
    if (areMany && !figure.panels.empty()) {
        constexpr double kRoomForNames = 0.25;
        Range& blocks = figure.panels.front().x.range;
        blocks.high += kRoomForNames * blocks.size();
    }
    return figure;
}

} // namespace ql
