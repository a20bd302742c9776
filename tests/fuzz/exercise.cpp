#include "engine/analysis/zoom.h"
#include "engine/figures/figure_csv.h"
#include "engine/figures/figure_set.h"
#include "engine/figures/layer_map.h"
#include "engine/figures/tensor_figures.h"
#include "engine/findings/findings.h"
#include "engine/planner/plan_export.h"
#include "engine/planner/plan_text.h"
#include "engine/planner/simulation.h"
#include "engine/planner/suggestion.h"
#include "engine/report/conclusions.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/model_card.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"
#include "engine/report/export/verdict_files.h"
#include "engine/report/import/import.h"
#include "engine/report/import/json_report.h"
#include "engine/report/merged.h"
#include "tests/fuzz/targets.h"
#include "tests/support/helpers.h"

namespace ql::test {
namespace {

/// More is slow, not wrong.
constexpr int64_t kMostWeights = 1 << 18;
constexpr size_t kMostTensors = 64;

void requireText(const std::string& text) {
    for (const std::string_view line : split(text, '\n')) {
        if (printable(line) != line)
            throw std::logic_error(concat("a control character got through: ", printable(line)));
    }
}

/// Every output but pixels. The report must come back from its JSON as it was.
void present(const Report& given) {
    const Report report = withFindings(given);
    const std::string csv = tensorCsv(report);
    const std::string json = reportJson(report);
    for (const std::string& text :
         {csv, json, summaryCsv(report), plainSummary(report), plainFindings(report), modelCard(report, {})})
        requireText(text);
    if (const std::string refusal = errorOf([&] {
            if (tensorCsv(readReport(json, "saved")) != csv)
                throw std::logic_error("the saved report gives another CSV");
        });
        !refusal.empty())
        throw std::logic_error("the saved report does not open: " + refusal);

    std::vector<CandidateId> shown{CandidateId{0}, CandidateId{1}};
    shown.resize(std::min(shown.size(), report.candidates.size()));
    std::vector<Figure> figures{leadingFigure(report, kFirstCandidate)};
    for (StandardFigure& standard : standardFigures(report, defaultMetric(), shown))
        figures.push_back(std::move(standard.figure));
    for (const Conclusion& conclusion : conclusionsOn(report, kFirstCandidate))
        requireText(printable(conclusion.detail));
    const Overrides& overrides = *report.candidates.front().overrides;
    figures.push_back(overridesFigure(mapOf(overrides), overrides, {}));
    if (!report.tensors.empty()) {
        const TensorSubject subject{report, *report.tensors.back(), shown};
        figures.insert(figures.end(),
                       {valuesFigure(subject, false), errorsFigure(subject, true), codesFigure(subject, false),
                        rowProfileFigure(subject), importanceFigure(subject), mapFigure(subject, {})});
    }
    for (const Figure& figure : figures)
        requireText(figureCsv(figure));
    requireText(plainOverrides(overrides) + overridesCsv(overrides));
    const std::vector<ModelVerdict> verdicts = verdictsOn(report, Severity::Error);
    requireText(verdictsJson(verdicts, Severity::Error) + verdictsMarkdown(verdicts));
    problemsOf(report, kFirstCandidate);
}

size_t import(const fs::path& path) {
    errorOf([&] { importPlan(path); });
    ReportPtr report;
    errorOf([&] { report = std::make_shared<Report>(importFile(path)); });
    if (!report)
        return 0;
    present(*report);
    if (report->part)
        errorOf([&] { present(mergedReport({{"part", *report}})); });
    errorOf([&] {
        const std::vector<StoredCandidate> own = candidatesOf(report, path);
        withFindings(joinedReport({own.back(), own.front()}));
    });
    return report->tensors.size();
}

size_t measure(const ModelPtr& original, const ModelPtr& candidate, const Extras& extras = {}) {
    const auto comparison = std::make_shared<Comparison>(original, std::vector{candidate}, extras);
    if (comparison->jobs().size() > 16 * kMostTensors)
        return 0;
    ReportBuilder builder(comparison->outline());
    std::vector<TensorId> small;
    for (const TensorId tensor : IdRange<TensorId>(comparison->jobs().size())) {
        TensorRecord record = *builder.record(tensor);
        if (record.elements() <= kMostWeights && small.size() < kMostTensors) {
            small.push_back(tensor);
        } else { // so that it is not due
            record.candidates.front().basis = Basis::Stated;
            builder.replace(tensor, std::move(record));
        }
    }
    Analysis(comparison, builder, {.threads = 1}).run();
    const Report report = builder.snapshot();
    size_t measured = 0;
    for (const TensorId tensor : small) {
        const Operand& operand = comparison->jobs()[tensor].candidates.front();
        if (report.tensors[tensor]->candidates.front().basis != Basis::Weights ||
            report.tensors[tensor]->elements() == 0 || ++measured > 2)
            continue;
        const Extent extent = matrixExtent(operand.shape().value());
        errorOf([&] { probeWeight(operand, extent.rows - 1, extent.cols - 1); });
        errorOf([&] { zoom({&operand}, {extent.rows / 3, extent.cols / 3, 40, 40}, {16, 16}); });
    }
    present(report);
    return measured;
}

void plan(const ModelPtr& model, const ImportancePtr& importance) {
    PlanSpace outline(model, importance ? Quantizer::LlamaCpp : usualQuantizer({model}), importance);
    if (outline.weights > kMostWeights / 16)
        return;
    const PlanSpacePtr space = Simulation(std::move(outline), std::nullopt, 1).run();
    const Plan start = uniformPlan(*space, usualType(*space));
    const Plan chosen =
        Suggester(*space, start, ~TypeSet{0}, estimatePlan(*space, uniformPlan(*space, space->unquantized())).bytes)
            .best();
    requireText(concat(planFile(*space, chosen), planCsv(*space, chosen, {}), describePlan(*space, chosen, {})));
}

/// Returns 1 if the model ran, whatever came out.
size_t score(const fs::path& path) {
    constexpr double kMostFlops = 1e8;
    const auto model = std::make_shared<Model>(path);
    const auto ids =
        std::make_shared<ScoringText>(ScoringText{ScoringText::Kind::TokenIds, "ids", "1 2 3 4 5 6 7\n3 2 1"});
    const auto comparison = std::make_shared<Comparison>(model, std::vector<ModelPtr>{model});
    Scoring scoring(*comparison, {.text = ids, .runsControls = true, .threads = 1, .usesCache = false});
    if (scoring.progress().totalFlops > kMostFlops)
        return 0;
    scoring.run();
    present({.reference = ModelInfo(), .candidates = {{.output = scoring.results().front().second}}});
    errorOf([&] { HarmRun(scoring.reference(), comparison, true).run(); });
    return 1;
}

} // namespace

size_t exercise(const fs::path& folder) {
    size_t results = 0;
    withThreads(1, [&] {
        for (const char* name : {"text", "model/manifest.json"})
            results += fs::exists(folder / name) ? import(folder / name) : 0;
        errorOf([&] { results += fs::exists(folder / "runnable") ? score(folder / "runnable") : 0; });
        ModelPtr model;
        ModelPtr reference;
        ImportancePtr importance;
        errorOf([&] { model = std::make_shared<Model>(folder / "model"); });
        errorOf([&] { reference = std::make_shared<Model>(folder / "reference"); });
        errorOf([&] { importance = std::make_shared<ImportanceFile>(folder / "imatrix"); });
        if (!model && fs::exists(folder / "model/config.json"))
            results += import(folder / "model/config.json");
        errorOf([&] {
            if (importance && reference)
                results += measure(reference, reference, {.importance = importance});
            else if (model && reference && model->isAdapter())
                results += measure(reference, reference, {.adapter = model});
            else if (model && reference && model->weights().size() % 2 == 0) // either may be the reference
                results += measure(model, reference);
            else if (model)
                results += measure(reference, model);
        });
        if (const ModelPtr& original = importance ? reference : model)
            errorOf([&] { plan(original, importance); });
    });
    return results;
}

} // namespace ql::test
