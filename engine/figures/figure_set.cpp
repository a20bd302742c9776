#include "engine/figures/figure_set.h"

#include "engine/analysis/zoom.h"
#include "engine/core/text.h"
#include "engine/figures/charts.h"
#include "engine/figures/drift_figure.h"
#include "engine/figures/ladder_figure.h"
#include "engine/figures/layer_map.h"
#include "engine/figures/tensor_figures.h"
#include "engine/report/finding_text.h"
#include "engine/report/model_facts.h"

namespace ql {

std::vector<StandardFigure> standardFigures(const Report& report, const Metric& chosen,
                                            const std::vector<CandidateId>& compared,
                                            std::shared_ptr<const CellMap> worstMap) {
    using enum StandardFigure::OnCard;
    const Ladder ladder(report);
    const std::vector<Summary> summaries = summarizeAll(report);
    const std::vector<CandidateId> given = report.candidateIds().toVector();
    const bool areMany = given.size() > 2;
    const Metric* shown = offers(report, chosen) ? &chosen : &usualMetricAlone(report);
    const FigureOptions all{areMany ? ladder.candidates() : given, shown};

    std::vector<StandardFigure> figures;
    figures.push_back({ladderFigure(report, ladder, summaries), given.size() > 1 ? Main : Folded});
    figures.push_back({overviewFigure(report, all), report.reference && !areMany ? Main : Folded});
    figures.push_back({storageFigure(report, all), report.reference ? Folded : Main});
    if (report.reference) {
        figures.push_back({driftFigure(report, all.candidates)});
        figures.push_back({depthFigure(report, all)});
        figures.push_back({sizeAgainstErrorFigure(report, all)});
    }
    const StandardFigure::OnCard ofSome = areMany ? No : Folded;
    if (compared.size() > 1) {
        const FigureOptions pair{compared, shown};
        figures.push_back({differenceFigure(report, pair), ofSome});
        figures.push_back({scatterFigure(report, pair), ofSome});
    }
    if (const std::optional<TensorId> worst = summaries[compared.front()].worst) {
        Figure map = mapFigure({report, *report.tensors[*worst], std::span(compared).first(1)},
                               {.zoomed = {std::move(worstMap)}});
        map.name = "worst-tensor";
        map.subtitle = concat(report.tensors[*worst]->name, " · ", subtitleOf(report, std::span(compared).first(1)));
        map.title = "The tensor with the lowest SNR in " + ShortLabels(report)[compared.front()];
        figures.push_back({std::move(map), ofSome});
    }
    std::erase_if(figures, [](const StandardFigure& own) { return own.figure.panels.empty(); });
    return figures;
}

std::shared_ptr<const CellMap> readWorstMap(const Report& report, CandidateId candidate, const Comparison& comparison) {
    constexpr Extent kPixels{400, 600};
    const std::optional<TensorId> worst = summarize(report, candidate).worst;
    if (!worst || !comparison.reference() || report.candidates[candidate].isFromResults)
        return nullptr;
    const Job& job = comparison.jobs().at(*worst);
    try {
        const Rect whole = Rect::covering(matrixExtent(report.tensors[*worst]->shape.value()));
        return std::make_shared<CellMap>(zoom({&job.candidates.at(candidate), &job.reference}, whole, kPixels));
    } catch (const Error&) { // the file has changed since it was measured
        return nullptr;
    }
}

Figure leadingFigure(const Report& report, CandidateId candidate) {
    const ModelInfo& model = report.candidates[candidate];
    if (report.origin == Origin::Config)
        return overridesFigure(mapOf(*model.overrides), *model.overrides, model.label);
    if (report.kind() == Report::Kind::AdapterAlone)
        return overviewFigure(report, {{candidate}, &usualMetricAlone(report)});

    // Without the weights, the evidence for an earlier quantization is a gap among the codes.
    if (const Finding* finding = gravestFinding(report, candidate);
        finding != nullptr && finding->code == FindingCode::AlreadyQuantized && !finding->tensors.empty()) {
        const TensorRecord& record = *report.tensors[finding->tensors.front()];
        Figure codes = codesFigure({report, record, {&candidate, 1}}, false);
        codes.title = "Stored codes of " + record.name;
        if (!codes.panels.empty())
            return codes;
    }
    // Results that have errors and no sizes say nothing of their types.
    if (report.reference && model.size() == 0)
        return depthFigure(report, {{candidate}, &rankingMetric(report)});
    return storageFigure(report, {{candidate}});
}

} // namespace ql
