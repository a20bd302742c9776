#include "engine/figures/tensor_figures.h"

#include "engine/core/text.h"
#include "engine/figures/scales.h"
#include "engine/report/model_facts.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

std::string errorWord(const Report& report) {
    return report.isDifference() ? "difference" : "error";
}

Figure figureOf(const TensorSubject& subject, std::string name, std::string title, std::string placeholder) {
    return {.name = std::move(name),
            .title = std::move(title),
            .subtitle = concat(subject.record.name, " · ", namesOf(subject.report, subject.candidates)),
            .placeholder = std::move(placeholder)};
}

std::string placeholderOf(const TensorSubject& subject) {
    const std::string why = whyNoError(subject.report, subject.record.candidates[subject.candidates.front()]);
    return why.empty() ? "The report holds no detail for this tensor." : why;
}

/// Adds a series for each candidate from which `make` gets one, in the candidate's colour.
template <class Make>
void addCandidates(const TensorSubject& subject, Panel& panel, const Make& make) {
    const ShortLabels labels(subject.report);
    for (size_t place = 0; const CandidateId candidate : subject.candidates) {
        Series series = make(subject.record.candidates[candidate]);
        series.name = labels[candidate];
        series.ink = inkOfSlot(place++);
        if (!series.x.empty())
            panel.series.push_back(std::move(series));
    }
}

/// As a density, so that histograms with different bins can lie over each other.
Series densityOf(const Histogram& histogram, Series::Style style) {
    Series series{.style = style};
    const auto total =
        static_cast<double>(std::accumulate(histogram.counts.begin(), histogram.counts.end(), uint64_t{0}));
    const double width = (histogram.high - histogram.low) / static_cast<double>(histogram.counts.size());
    if (width == 0)
        series.style = Series::Style::Points;
    for (size_t bin = 0; bin < histogram.counts.size(); ++bin)
        series.add(histogram.low + (static_cast<double>(bin) + 0.5) * width,
                   static_cast<double>(histogram.counts[bin]) / total / (width > 0 ? width : 1));
    return series;
}

Figure finish(Figure figure, Panel panel) {
    if (panel.series.empty())
        return figure;
    figure.panels.push_back(std::move(panel));
    fitAxesToSeries(figure);
    if (Axis& y = figure.panels.front().y; !y.isLog)
        y.range.low = 0;
    return figure;
}

/// Narrows the x axis to where nearly all weights are, so that a few large ones do not leave the rest a thin spike. A
/// log axis is for seeing those few, and keeps them.
void zoomToBulk(Figure& figure) {
    constexpr double kTailShare = 0.001;
    for (Panel& panel : figure.panels) {
        RangeFinder bulk;
        for (const Series& series : panel.series) {
            const double total = std::accumulate(series.y.begin(), series.y.end(), 0.0);
            const double binWidth = series.x.size() > 1 ? series.x[1] - series.x[0] : 0;
            double below = 0;
            for (size_t bin = 0; bin < series.x.size(); below += series.y[bin++]) {
                if (below + series.y[bin] > kTailShare * total && below < (1 - kTailShare) * total) {
                    bulk.add(series.x[bin] - binWidth);
                    bulk.add(series.x[bin] + binWidth);
                }
            }
        }
        if (!panel.y.isLog && !bulk.isEmpty())
            panel.x.range = bulk.range(0.04);
    }
}

/// For results that hold some percentiles of the error in place of its histogram.
Figure percentilesFigure(const TensorSubject& subject) {
    constexpr std::array kMetrics{"abs_error_p50_sampled", "abs_error_p95_sampled", "abs_error_p99_sampled",
                                  "abs_error_p999_sampled", "max_abs_error"};
    Panel panel{.x = {.title = "Percentile", .isInteger = true, .labels = {"50", "95", "99", "99.9", "max"}},
                .y = {.title = "Size of the error"}};
    addCandidates(subject, panel, [&](const Entry& entry) {
        Series series{.style = Series::Style::MarkedLine};
        for (double place = 0; const char* id : kMetrics) {
            if (const std::optional<double> value = metric(id).of(entry); value > 0)
                series.add(place, value.value_or(0));
            ++place;
        }
        return series;
    });
    return finish(figureOf(subject, "errors", "Percentiles of the error", placeholderOf(subject)), std::move(panel));
}

Series lineOf(const Profile& profile) {
    Series series{.style = profile.rms.size() == 1 ? Series::Style::Points : Series::Style::Line};
    for (size_t bin = 0; bin < profile.rms.size(); ++bin)
        series.add(static_cast<double>(static_cast<int64_t>(bin) * profile.binSize), profile.rms[bin]);
    return series;
}

Figure profileFigure(const TensorSubject& subject, Profile Detail::* which, const std::string& line) {
    const std::string quantity = subject.report.reference ? "RMS " + errorWord(subject.report) : "RMS weight";
    Panel panel{.x = {.title = capitalized(line), .isInteger = true}, .y = {.title = quantity}};
    addCandidates(subject, panel, [&](const Entry& entry) {
        return subject.report.reference && !whyNoError(subject.report, entry).empty() ? Series()
                                                                                      : lineOf((*entry.detail).*which);
    });
    return finish(figureOf(subject, line + "-profile", concat(quantity, " by ", line), placeholderOf(subject)),
                  std::move(panel));
}

constexpr ModelId kFirstModel{0};

const Entry& entryOf(const TensorSubject& subject, ModelId model) {
    const std::optional<CandidateId> candidate = subject.report.candidateOf(model);
    return candidate ? subject.record.candidates[*candidate] : subject.record.reference;
}

std::vector<MapSource> mapSources(const TensorSubject& subject, MapQuantity quantity) {
    const Report& report = subject.report;
    if (!report.reference || quantity == MapQuantity::Reference)
        return {{kFirstModel, std::nullopt}};
    if (quantity == MapQuantity::BetweenCandidates && subject.candidates.size() > 1)
        return {{report.modelIdOf(subject.candidates[1]), report.modelIdOf(subject.candidates[0])}};
    std::vector<MapSource> sources;
    for (const CandidateId candidate : subject.candidates)
        sources.push_back({report.modelIdOf(candidate),
                           quantity == MapQuantity::Candidate ? std::nullopt : std::optional(kFirstModel),
                           quantity == MapQuantity::Harm});
    return sources;
}

bool canMap(const TensorSubject& subject, const MapSource& source) {
    const auto hasWeights = [&](ModelId model) {
        const std::optional<CandidateId> candidate = subject.report.candidateOf(model);
        return !candidate || !subject.report.candidates[*candidate].isFromResults;
    };
    const auto isPaired = [&](ModelId model) {
        const Status status = entryOf(subject, model).status;
        return hasWeights(model) && (status == Status::Ok || status == Status::NotComputed);
    };
    if (source.minus)
        return isPaired(source.model) && isPaired(*source.minus);
    const Entry& entry = entryOf(subject, source.model);
    return hasWeights(source.model) && entry.storage && !isFailure(entry.status);
}

/// `what` names the quantity, which is a model's own values unless `isDifference`.
ColorScale scaleOfMaps(const Figure& figure, bool isDifference, const std::string& what, const MapOptions& options) {
    const bool areWeights = std::ranges::any_of(figure.panels, [](const Panel& panel) {
        return !panel.maps.empty() && panel.maps.back().map->cell == Extent{1, 1};
    });
    const double high = reachOfMaps(figure);
    if (options.quantity == MapQuantity::Harm) {
        // A few weights do thousands of times the harm of the rest.
        constexpr double kDecadesShown = 1e4;
        return {.kind = ColorScale::Kind::Error,
                .title = areWeights          ? "Harm of the weight, estimated"
                         : options.showsPeak ? "Max harm per cell, estimated"
                                             : "RMS harm per cell, estimated",
                .range = {high / kDecadesShown, high},
                .isLog = true};
    }
    if (areWeights && !isDifference)
        return {.kind = ColorScale::Kind::Signed, .title = "Weight", .range = {-high, high}};
    return {.kind = isDifference ? ColorScale::Kind::Error : ColorScale::Kind::Amount,
            .title = areWeights          ? concat(capitalized(what), ", magnitude")
                     : options.showsPeak ? concat("Max |", what, "| per cell")
                                         : concat("RMS ", what, " per cell"),
            .range = {0, high}};
}

} // namespace

std::string whyNoError(const Report& report, const Entry& entry) {
    if (isFailure(entry.status))
        return concat("This tensor is ",
                      entry.status == Status::ShapeMismatch ? "of another shape" : statusName(entry.status), ".");
    if (entry.basis == Basis::Stated && entry.status == Status::Ok && !Totals(entry).isExact())
        return "The imported file does not hold this.";
    if (!report.reference)
        return "Add a second model to see errors.";
    if (entry.status == Status::OnlyInCandidate)
        return "The reference does not have this tensor.";
    if (entry.status == Status::NotComputed)
        return "Not computed.";
    if (entry.status != Status::Ok)
        return "This model does not have the tensor.";
    return Totals(entry).isExact() ? "Exact: every weight equals the reference's." : "";
}

Figure valuesFigure(const TensorSubject& subject, bool isLog) {
    Panel panel{.x = {.title = "Weight"}, .y = {.title = "Density", .isLog = isLog}};
    if (const Histogram& values = subject.record.reference.detail->values;
        subject.report.reference && !values.counts.empty()) {
        Series& reference = panel.series.emplace_back(densityOf(values, Series::Style::Area));
        reference.name = subject.report.isDifference() ? subject.report.reference->label : "original";
        reference.ink = Ink::Neutral;
    }
    addCandidates(subject, panel,
                  [](const Entry& entry) { return densityOf(entry.detail->values, Series::Style::Staircase); });
    Figure figure = finish(
        figureOf(subject, "weights", "Weights",
                 !subject.report.isImported() ? "No weights have been read." : "The imported file does not hold this."),
        std::move(panel));
    zoomToBulk(figure);
    // Quantizing puts a spike at exactly 0, which would flatten all else. It may run off the top.
    for (Panel& shown : figure.panels) {
        double tallest = 0;
        for (const Series& series : shown.series) {
            std::vector<double> top = series.y;
            top.push_back(0);
            std::ranges::sort(top, std::greater<>());
            tallest =
                std::max(tallest, series.ink == Ink::Neutral || top[1] == 0 ? top[0] : std::min(top[0], 1.5 * top[1]));
        }
        shown.y.range.high = isLog ? shown.y.range.high : 1.08 * tallest;
    }
    return figure;
}

Figure errorsFigure(const TensorSubject& subject, bool isLog) {
    const std::string word = capitalized(errorWord(subject.report));
    Panel panel{.x = {.title = word}, .y = {.title = "Density", .isLog = isLog}};
    addCandidates(subject, panel,
                  [](const Entry& entry) { return densityOf(entry.detail->errors, Series::Style::Staircase); });
    if (panel.series.empty())
        return percentilesFigure(subject);
    Figure figure = finish(figureOf(subject, "errors", word + "s", placeholderOf(subject)), std::move(panel));
    zoomToBulk(figure);
    return figure;
}

Figure codesFigure(const TensorSubject& subject, bool isLog) {
    Figure figure =
        figureOf(subject, "codes", "Stored codes", "No codes: the tensor is not quantized, or has not been read.");
    Panel all;
    const auto sharesOf = [](const Entry& entry) {
        Series series{.style = Series::Style::Bars};
        const auto total = static_cast<double>(Totals(entry).codes);
        const double lowest = entry.storage ? entry.storage->lowestCode : 0;
        for (size_t code = 0; code < entry.codeCounts.size(); ++code)
            series.add(lowest + static_cast<double>(code), 100 * static_cast<double>(entry.codeCounts[code]) / total);
        return series;
    };
    if (subject.report.reference && !subject.record.reference.codeCounts.empty()) {
        all.series.push_back(sharesOf(subject.record.reference));
        all.series.back().name = subject.report.reference->label;
        all.series.back().ink = Ink::Neutral;
    }
    addCandidates(subject, all, sharesOf);
    // A panel each, because widths differ, but on one scale.
    for (const Series& series : all.series) {
        figure.panels.push_back({.column = figure.columnCount(),
                                 .model = series.name,
                                 .x = {.title = "Code", .isInteger = true},
                                 .y = {.title = "Share (%)", .isLog = isLog},
                                 .series = {series}});
    }
    fitAxesToSeries(figure);
    for (Panel& panel : figure.panels) {
        const std::vector<double>& codes = panel.series.front().x;
        const double margin = 0.5 + static_cast<double>(codes.size()) / 50;
        panel.x.range = {codes.front() - margin, codes.back() + margin};
        panel.y.range.low = isLog ? panel.y.range.low / 2 : 0;
    }
    return figure;
}

Figure rowProfileFigure(const TensorSubject& subject) {
    return profileFigure(subject, &Detail::rows, "row");
}
Figure columnProfileFigure(const TensorSubject& subject) {
    return profileFigure(subject, &Detail::columns, "column");
}

Figure importanceFigure(const TensorSubject& subject) {
    Panel panel{.x = {.title = "Column", .isInteger = true}, .y = {.title = "Mean activation²", .isLog = true}};
    if (const Profile& importance = subject.record.reference.detail->importance; !importance.rms.empty()) {
        panel.series.push_back(lineOf(importance));
        panel.series.back().name = subject.report.importanceFile;
        panel.series.back().ink = Ink::Neutral;
    }
    return finish(figureOf(subject, "importance", "Importance by column",
                           "The importance matrix has no entry for the columns of this tensor."),
                  std::move(panel));
}

std::vector<std::optional<MapSource>> mappableSources(const TensorSubject& subject, MapQuantity quantity) {
    std::vector<std::optional<MapSource>> sources;
    for (const MapSource& source : mapSources(subject, quantity))
        sources.push_back(canMap(subject, source) ? std::optional(source) : std::nullopt);
    return sources;
}

Figure mapFigure(const TensorSubject& subject, const MapOptions& options) {
    const std::vector<MapSource> sources = mapSources(subject, options.quantity);
    const std::string what = !sources.front().minus                 ? "weight"
                             : sources.front().isHarm               ? "harm"
                             : sources.front().minus == kFirstModel ? errorWord(subject.report)
                                                                    : "difference";
    Figure figure = figureOf(subject, "tensor-map", capitalized(what) + " map",
                             !subject.report.isImported() ? "This tensor has no weights that can be read."
                                                          : "The imported file holds no map.");
    const Extent extent = subject.record.shape ? matrixExtent(*subject.record.shape) : Extent();
    // Beside a title, "original" says as much as its name, which may be long.
    std::vector<std::string> labels = ShortLabels(subject.report).labels;
    if (subject.report.reference)
        labels.insert(labels.begin(), subject.report.isDifference() ? subject.report.reference->label : "original");
    for (size_t i = 0; i < sources.size() && extent.area() > 0 && !subject.report.isImported(); ++i) {
        const auto& [model, minus, isHarm] = sources[i];
        const std::string name = minus && !isHarm ? concat(labels[model], " − ", labels[*minus]) : labels[model];
        Panel panel{
            .column = static_cast<int>(i),
            .title = name,
            .model = name,
            .x = {.title = "Column", .range = {-0.5, static_cast<double>(extent.cols) - 0.5}, .isInteger = true},
            .y = {.title = "Row", .range = {-0.5, static_cast<double>(extent.rows) - 0.5}, .isInteger = true}};
        const Entry& entry = entryOf(subject, model);
        if (minus == kFirstModel && !isHarm && !entry.detail->map.rms.empty())
            panel.maps.push_back({std::make_shared<CellMap>(entry.detail->map), options.showsPeak});
        if (i < options.zoomed.size() && options.zoomed[i] && !(minus == kFirstModel && Totals(entry).isExact()))
            panel.maps.push_back({options.zoomed[i], options.showsPeak});
        if (panel.maps.empty())
            panel.placeholder =
                minus == kFirstModel || !canMap(subject, sources[i]) ? whyNoError(subject.report, entry) : "";
        figure.panels.push_back(std::move(panel));
    }
    figure.scale = scaleOfMaps(figure, sources.front().minus.has_value(), what, options);
    return figure;
}

} // namespace ql
