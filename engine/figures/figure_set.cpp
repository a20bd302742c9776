#include "engine/figures/figure_set.h"

#include "engine/figures/charts.h"
#include "engine/figures/drift_figure.h"
#include "engine/figures/tensor_figures.h"
#include "engine/report/summary.h"

namespace ql {

std::vector<Figure> standardFigures(const Report& report, const std::vector<CandidateId>& candidates,
                                    const Metric& chosen) {
    const FigureOptions options{candidates, offers(report, chosen) ? &chosen : &usualMetricAlone(report)};
    std::vector<Figure> figures{overviewFigure(report, options), storageFigure(report, options)};
    if (report.reference) {
        figures.push_back(driftFigure(report, candidates));
        figures.push_back(depthFigure(report, options));
        figures.push_back(sizeAgainstErrorFigure(report, options));
    }
    if (candidates.size() > 1) {
        figures.push_back(differenceFigure(report, options));
        figures.push_back(scatterFigure(report, options));
    }
    if (const std::optional<TensorId> worst = summarize(report, candidates.front()).worst) {
        Figure& map = figures.emplace_back(mapFigure({report, *report.tensors[*worst], candidates}, {}));
        map.name = "worst-tensor";
        map.title = "The tensor with the lowest SNR in " + report.candidates[candidates.front()].label;
    }
    std::erase_if(figures, [](const Figure& figure) { return figure.panels.empty(); });
    return figures;
}

} // namespace ql
