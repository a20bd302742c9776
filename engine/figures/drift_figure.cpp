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
std::optional<Range> rangeOfBlocks(const Figure& figure) {
    RangeFinder blocks(true);
    for (const Panel& panel : figure.panels) {
        for (const Series& series : panel.series)
            std::ranges::for_each(series.y | std::views::drop(1), [&](double error) { blocks.add(error); });
    }
    return blocks.isEmpty() ? std::nullopt : std::optional(blocks.range(0.1));
}

} // namespace

Figure driftFigure(const Report& report, std::span<const CandidateId> candidates) {
    // A and B share a panel. More files get one each.
    const bool areMany = candidates.size() > 2;
    const ShortLabels labels(report);
    Figure figure{.name = "drift",
                  .title = "Where the model drifts: the error of its hidden state",
                  .subtitle = namesOf(report, candidates),
                  .placeholder = "No hidden state differs from the reference's."};
    bool isMeasured = false;
    for (size_t place = 0; place < candidates.size(); ++place) {
        const std::string& label = labels[candidates[place]];
        const OutputError& output = *report.candidates[candidates[place]].output;
        isMeasured |= !output.drift.empty();
        if (std::ranges::none_of(output.drift, [](double error) { return error > 0; }))
            continue;
        if (areMany || figure.panels.empty()) {
            figure.panels.push_back(
                {.column = figure.columnCount(),
                 .title = areMany ? label : "",
                 .model = areMany ? label : "",
                 .x = {.title = areMany ? "After block" : "After block (−1 is the embedding)", .isInteger = true},
                 .y = {.title = "Error (%)", .isLog = true}});
        }
        std::vector<Series>& lines = figure.panels.back().series;
        const Ink ink = areMany ? Ink::Strong : inkOfSlot(place);
        lines.push_back(withDrift({.name = label,
                                   .style = areMany ? Series::Style::Line : Series::Style::MarkedLine,
                                   .ink = ink,
                                   .marker = static_cast<int>(place),
                                   .isInKey = !areMany},
                                  output.drift));
        if (output.control) {
            const std::string name = areMany ? "plain rounding to the same types" : "plain rounding like " + label;
            lines.push_back(
                withDrift({.name = name, .style = Series::Style::Guide, .ink = ink}, output.control->drift));
        }
    }
    if (!isMeasured)
        figure.placeholder = "No hidden states have been compared.";
    fitAxesToSeries(figure);
    const std::optional<Range> range = rangeOfBlocks(figure);
    for (Panel& panel : figure.panels)
        panel.y.range = range.value_or(panel.y.range);
    return figure;
}

} // namespace ql
