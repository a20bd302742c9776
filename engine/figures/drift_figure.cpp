#include "engine/figures/drift_figure.h"

#include "engine/core/text.h"
#include "engine/figures/charts.h"

#include <cmath>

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

} // namespace

Figure driftFigure(const Report& report, std::span<const CandidateId> candidates) {
    constexpr size_t kMostWithControls = 2;
    Figure figure{.name = "drift",
                  .title = "Where the model drifts: the error of its hidden state",
                  .subtitle = subtitleOf(report, candidates),
                  .placeholder = "No hidden state differs from the reference's."};
    Panel panel{.x = {.title = "After block (−1 is the embedding)", .isInteger = true},
                .y = {.title = "Error (%)", .isLog = true}};
    bool isMeasured = false;
    for (int color = 0; const CandidateId candidate : candidates) {
        const ModelInfo& model = report.candidates[candidate];
        const OutputError& output = *model.output;
        isMeasured |= !output.drift.empty();
        if (std::ranges::any_of(output.drift, [](double error) { return error > 0; })) {
            panel.series.push_back(
                withDrift({.name = model.label, .style = Series::Style::MarkedLine, .color = color, .marker = color},
                          output.drift));
            if (output.control && candidates.size() <= kMostWithControls) {
                panel.series.push_back(withDrift({.name = concat("plain rounding like ", model.label),
                                                  .style = Series::Style::Guide,
                                                  .color = color},
                                                 output.control->drift));
            }
        }
        ++color;
    }
    if (!isMeasured)
        figure.placeholder = "No hidden states have been compared.";
    if (!panel.series.empty())
        figure.panels.push_back(std::move(panel));
    fitAxesToSeries(figure);
    return figure;
}

} // namespace ql
