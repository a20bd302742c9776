#include "engine/report/summary_tables.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/report/coverage.h"
#include "engine/report/model_facts.h"
#include "engine/report/summary.h"

namespace ql {
namespace {

std::string textOf(std::string_view id, const Totals& totals) {
    const std::optional<double> value = metric(id).of(totals);
    return value ? metric(id).text(*value) : "";
}

std::string shareText(int64_t part, int64_t whole) {
    return whole > 0 ? percent(static_cast<double>(part) / static_cast<double>(whole)) : "";
}

std::string describeReference(const Report& report) {
    if (report.isImported())
        return concat("From a ", originName(report.origin), " of ", counted(report.tensors.size(), "tensor"),
                      ", without the weights.");
    if (report.kind() == Report::Kind::AdapterAlone)
        return "An adapter alone: add its base model and the merged one to see how much of it they hold.";
    if (report.kind() == Report::Kind::ModelAlone)
        return "One model alone: there is no original to measure errors against.";
    const ModelInfo& reference = *report.reference;
    return concat(
        "Compared with ", reference.label,
        reference.fileBytes > 0 ? concat(" (", typeNameOf(reference), ", ", humanBytes(reference.fileBytes), ")") : "",
        report.isDifference() ? ", which is quantized too: these are differences, not errors." : ".");
}

} // namespace

TextTable TextTable::withoutEmptyColumns() const {
    TextTable kept{{}, std::vector<std::vector<std::string>>(rows.size())};
    for (size_t column = 0; column < headings.size(); ++column) {
        if (std::ranges::all_of(rows, [column](const auto& row) { return row[column].empty(); }))
            continue;
        kept.headings.push_back(headings[column]);
        for (size_t row = 0; row < rows.size(); ++row)
            kept.rows[row].push_back(rows[row][column]);
    }
    return kept;
}

TextTable modelsTable(const Report& report, std::span<const Summary> summaries) {
    TextTable table{{{"Model"}, {"Type"}, {"Size", true}, {"Bits/weight", true}, {"Quantized", true}}, {}};
    const bool isWeighted = report.reference && !report.importanceFile.empty();
    if (isWeighted)
        table.headings.push_back({"Weighted SNR", true});
    if (report.reference)
        table.headings.insert(table.headings.end(), {{"SNR, all", true}, {"SNR, quantized", true}, {"Worst tensor"}});
    for (const CandidateId i : report.candidateIds()) {
        const ModelInfo& model = report.candidates[i];
        const std::optional<double> bits = model.bitsPerWeight();
        auto& row = table.rows.emplace_back(
            std::vector{model.label, typeNameOf(model), model.size() > 0 ? humanBytes(model.size()) : "",
                        bits ? fixedNumber(*bits, 2) : "", shareText(model.quantizedWeights, model.weights)});
        if (!report.reference)
            continue;
        const Summary& summary = summaries[i];
        if (isWeighted) {
            const std::optional<double> snr = weightedSnrDb(summary.all);
            row.push_back(snr ? defaultMetric().text(*snr) : "");
        }
        const TensorRecord* worst = summary.worst ? report.tensors[*summary.worst].get() : nullptr;
        row.insert(
            row.end(),
            {textOf("snr_db", summary.all), textOf("snr_db", summary.quantized),
             worst != nullptr ? concat(worst->name, " (", textOf("snr_db", Totals(worst->candidates[i])), ")") : ""});
    }
    return table;
}

TextTable kindsTable(const Report& report, std::span<const CandidateId> candidates,
                     std::span<const Summary> summaries) {
    TextTable table{{{"Layer"}, {"Tensors", true}}, {}};
    const ShortLabels labels(report);
    std::map<std::string, size_t> rowOfKind;
    const auto addColumn = [&](CandidateId candidate, std::string_view title, std::string_view metricId) {
        table.headings.push_back({concat(candidates.size() > 1 ? labels[candidate] + ": " : "", title), true});
        for (const KindTotals& kind : summaries[candidate].kinds) {
            if (!kind.isMatrix)
                continue;
            const auto [known, isNew] = rowOfKind.try_emplace(kind.name, table.rows.size());
            if (isNew)
                table.rows.push_back({kind.name, std::to_string(kind.totals.tensors)});
            table.rows[known->second].resize(table.headings.size());
            table.rows[known->second].back() = textOf(metricId, kind.totals);
        }
    };
    for (const CandidateId candidate : candidates) {
        addColumn(candidate, "Bits/weight", "bits_per_weight");
        if (report.reference)
            addColumn(candidate, "SNR", "snr_db");
    }
    for (std::vector<std::string>& row : table.rows)
        row.resize(table.headings.size());
    return table;
}

TextTable formatsTable(const Report& report, CandidateId candidate) {
    std::map<std::pair<int, std::string_view>, Totals> formats;
    for (const TensorId tensor : report.tensorIds()) {
        if (const Entry& entry = report.entryOf(tensor, candidate); entry.storage && !entry.isTied())
            formats[{entry.storage->bits, entry.storage->format}].add(entry, false);
    }
    TextTable table{
        {{"Type"}, {"Tensors", true}, {"Weights", true}, {"Share", true}, {"Size", true}, {"Bits/weight", true}}, {}};
    for (const auto& [format, totals] : formats) {
        const bool isKnown = totals.storedWeights > 0;
        table.rows.push_back({std::string(format.second), std::to_string(totals.tensors),
                              isKnown ? humanCount(static_cast<uint64_t>(totals.storedWeights)) : "",
                              isKnown ? shareText(totals.storedWeights, report.candidates[candidate].weights) : "",
                              textOf("stored_bytes", totals), textOf("bits_per_weight", totals)});
    }
    return table;
}

TextTable adapterTable(const Report& report, CandidateId candidate) {
    constexpr std::array kShown{"lora_rank",      "lora_alpha",    "lora_scale",
                                "delta_mean_abs", "delta_max_abs", "delta_retained"};
    const auto shown = std::span(kShown).first(kShown.size() - (report.reference ? 0 : 1));
    TextTable table{{{"Adapted layer"}, {"Modules", true}}, {}};
    for (const char* id : shown)
        table.headings.push_back({std::string(metric(id).title), true});

    std::map<std::string_view, Totals> kinds;
    Totals all;
    for (const TensorId tensor : report.tensorIds()) {
        if (const Entry& entry = report.entryOf(tensor, candidate); entry.delta) {
            kinds[report.tensors[tensor]->place.kind].add(entry);
            all.add(entry);
        }
    }
    const auto addRow = [&](std::string_view kind, const Totals& totals) {
        auto& row = table.rows.emplace_back(std::vector{std::string(kind), std::to_string(totals.tensors)});
        for (const char* id : shown)
            row.push_back(textOf(id, totals));
    };
    if (!kinds.empty())
        addRow("all", all);
    for (const auto& [kind, totals] : kinds)
        addRow(kind, totals);
    return table;
}

std::string introductionOf(const Report& report) {
    const std::string coverage = describeCoverage(report);
    return describeReference(report) + (coverage.empty() ? "" : concat(" ", coverage, "."));
}

std::string describeLeftOut(const Report& report, CandidateId candidate) {
    std::map<Status, size_t> counts;
    for (const TensorId tensor : report.tensorsWhere([&](TensorId own) {
             const Status status = report.entryOf(own, candidate).status;
             return status != Status::Ok && status != Status::Absent && status != Status::NotComputed;
         }))
        ++counts[report.entryOf(tensor, candidate).status];

    std::vector<std::string> parts;
    for (const auto& [status, count] : counts)
        parts.push_back(concat(count, " ", statusName(status)));

    return parts.empty()
               ? ""
               : concat("Tensors left out of ", report.candidates[candidate].label, ": ", join(parts, ", "), ".");
}

} // namespace ql
