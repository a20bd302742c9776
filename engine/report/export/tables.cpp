#include "engine/report/export/tables.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/export/csv.h"
#include "engine/report/summary.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

struct CellWriter {
    CsvWriter* csv;

    void operator()(std::monostate /*empty*/) const { csv->text(""); }
    void operator()(const std::string& text) const { csv->text(text); }
    void operator()(double number) const { csv->number(number); }
    void operator()(int64_t integer) const { csv->integer(integer); }
    void operator()(bool flag) const { csv->flag(flag); }
};

std::optional<double> share(int64_t part, int64_t whole) {
    return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

constexpr std::array kOutputErrorColumns{
    "kl_divergence", "kl_standard_error",    "kl_median",    "kl_p99", "top1_agreement",
    "perplexity",    "reference_perplexity", "scored_tokens"};

void writeOutputError(const OutputError& output, CsvWriter& csv) {
    const auto of = [&](auto Divergence::* field) {
        return output.divergence ? std::optional<double>(*output.divergence.*field) : std::nullopt;
    };
    csv.number(of(&Divergence::mean)).number(of(&Divergence::standardError));
    csv.number(of(&Divergence::median)).number(of(&Divergence::p99)).number(of(&Divergence::top1Agreement));
    csv.number(output.perplexity).number(of(&Divergence::referencePerplexity));
    csv.integer(output.perplexity ? std::optional(output.text.scoredTokens) : std::nullopt);
}

} // namespace

std::string tensorCsv(const Report& report) {
    std::vector<size_t> columns(allColumns().size());
    std::iota(columns.begin(), columns.end(), 0);
    return tensorCsv(report, allRows(report), columns);
}

std::string tensorCsv(const Report& report, std::span<const TableRow> rows, std::span<const size_t> columns,
                      char separator) {
    CsvWriter csv(separator);
    for (const size_t column : columns)
        csv.text(allColumns()[column].id);
    csv.endRow();
    constexpr size_t kRun = 1024;
    std::vector<std::string> runs((rows.size() + kRun - 1) / kRun + 1);
    runs.front() = csv.take();
    parallelFor(runs.size() - 1, [&](size_t run) {
        CsvWriter part(separator);
        for (const TableRow row : rows.subspan(run * kRun, std::min(kRun, rows.size() - run * kRun))) {
            for (const size_t column : columns)
                std::visit(CellWriter{&part}, allColumns()[column].cell(report, row));
            part.endRow();
        }
        (runs[run + 1] = part.take()).shrink_to_fit();
    });
    return joinedAndFreed(std::move(runs));
}

std::string overridesCsv(const Overrides& overrides) {
    CsvWriter csv;
    csv.row(std::array{"layer", "bits", "group_size", "sym", "data_type", "rule", "stored_bits", "stored_group_size"});
    for (const LayerOverride& layer : overrides.layers) {
        const DeclaredScheme& declared = layer.declared;
        csv.text(layer.layer)
            .integer(std::min(declared.bits, DeclaredScheme::kUnquantizedBits))
            .integer(declared.groupSize);
        csv.flag(declared.symmetric).text(declared.dataType).text(layer.rule ? overrides.rules[*layer.rule].key : "");
        csv.integer(layer.storedBits).integer(layer.storedGroupSize).endRow();
    }
    return csv.take();
}

std::string summaryCsv(const Report& report) {
    CsvWriter csv;
    for (const char* column :
         {"format_id", "kind", "tensors", "weights", "stored_bytes", "bits_per_weight", "share_quantized", "snr_db",
          "quantized_snr_db", "worst_tensor", "worst_snr_db", "not_computed"})
        csv.text(column);
    for (const auto& column : kOutputErrorColumns)
        csv.text(column);
    csv.text("weighted_snr_db").endRow();
    const Metric& snr = defaultMetric();
    const std::vector<Summary> summaries = summarizeAll(report);
    for (const CandidateId i : report.candidateIds()) {
        const ModelInfo& model = report.candidates[i];
        const Summary& summary = summaries[i];
        csv.text(model.label)
            .text("all")
            .integer(summary.all.tensors)
            .integer(model.weights > 0 ? std::optional(model.weights) : std::nullopt)
            .integer(model.storedBytes);
        csv.number(model.bitsPerWeight()).number(share(model.quantizedWeights, model.weights));
        csv.number(snr.of(summary.all)).number(snr.of(summary.quantized));
        const TensorRecord* worst = summary.worst ? report.tensors[*summary.worst].get() : nullptr;
        csv.text(worst != nullptr ? worst->name : "")
            .number(worst != nullptr ? snr.of(worst->candidates[i]) : std::nullopt)
            .integer(summary.notComputed);
        writeOutputError(*model.output, csv);
        csv.number(weightedSnrDb(summary.all)).endRow();
    }
    for (size_t i = 0; i < summaries.size(); ++i) {
        for (const KindTotals& kind : summaries[i].kinds) {
            const Totals& totals = kind.totals;
            csv.text(report.candidates[i].label).text(kind.name).integer(totals.tensors).integer(totals.storedWeights);
            csv.integer(totals.storedBytes).number(metric("bits_per_weight").of(totals));
            csv.number(share(totals.quantizedWeights, totals.storedWeights)).number(snr.of(totals));
            csv.text("").text("").text("").text("");
            writeOutputError({}, csv);
            csv.number(weightedSnrDb(totals)).endRow();
        }
    }
    return csv.take();
}

} // namespace ql
