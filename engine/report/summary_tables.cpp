#include "engine/report/summary_tables.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"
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

} // namespace

TextTable modelsTable(const Report& report, std::span<const Summary> summaries) {
    TextTable table{{{"Model"}, {"Format"}, {"Size", true}, {"Bits/weight", true}, {"Quantized", true}}, {}};
    if (report.reference)
        table.headings.insert(table.headings.end(), {{"SNR, all", true}, {"SNR, quantized", true}, {"Worst tensor"}});
    for (const CandidateId i : report.candidateIds()) {
        const ModelInfo& model = report.candidates[i];
        const std::optional<double> bits = model.bitsPerWeight();
        auto& row = table.rows.emplace_back(
            std::vector{model.label, model.format, model.size() > 0 ? humanBytes(model.size()) : "",
                        bits ? fixedNumber(*bits, 2) : "", shareText(model.quantizedWeights, model.weights)});
        if (!report.reference)
            continue;
        const Summary& summary = summaries[i];
        const TensorRecord* worst = summary.worst ? report.tensors[*summary.worst].get() : nullptr;
        row.insert(
            row.end(),
            {textOf("snr_db", summary.all), textOf("snr_db", summary.quantized),
             worst != nullptr ? concat(worst->name, " (", textOf("snr_db", Totals(worst->candidates[i])), ")") : ""});
    }
    return table;
}

TextTable kindsTable(const Report& report, std::span<const Summary> summaries) {
    TextTable table{{{"Kind"}, {"Tensors", true}}, {}};
    const size_t perCandidate = report.reference ? 2 : 1;
    std::map<std::string, size_t> rowOfKind;
    for (const CandidateId i : report.candidateIds()) {
        const std::string prefix = report.candidates.size() > 1 ? report.candidates[i].label + ": " : "";
        table.headings.push_back({prefix + "Bits/weight", true});
        if (report.reference)
            table.headings.push_back({prefix + "SNR", true});
        for (const KindTotals& kind : summaries[i].kinds) {
            if (!kind.isMatrix)
                continue;
            const auto [known, isNew] = rowOfKind.try_emplace(kind.name, table.rows.size());
            if (isNew)
                table.rows.emplace_back(std::vector{kind.name, std::to_string(kind.totals.tensors)})
                    .resize(2 + perCandidate * report.candidates.size());
            std::vector<std::string>& row = table.rows[known->second];
            row[2 + perCandidate * i] = textOf("bits_per_weight", kind.totals);
            if (report.reference)
                row[3 + perCandidate * i] = textOf("snr_db", kind.totals);
        }
    }
    return table;
}

TextTable formatsTable(const Report& report) {
    TextTable table{{{"Model"},
                     {"Format"},
                     {"Tensors", true},
                     {"Weights", true},
                     {"Share", true},
                     {"Size", true},
                     {"Bits/weight", true}},
                    {}};
    const auto addModel = [&](const ModelInfo& model, const auto& entryOf) {
        std::map<std::pair<int, std::string_view>, Totals> formats;
        for (const TensorId tensor : report.tensorIds()) {
            if (const Entry& entry = entryOf(tensor); entry.storage && !entry.isTied())
                formats[{entry.storage->bits, entry.storage->format}].add(entry, false);
        }
        for (const auto& [format, totals] : formats) {
            const bool isKnown = totals.storedWeights > 0;
            table.rows.push_back({model.label, std::string(format.second), std::to_string(totals.tensors),
                                  isKnown ? humanCount(static_cast<uint64_t>(totals.storedWeights)) : "",
                                  isKnown ? shareText(totals.storedWeights, model.weights) : "",
                                  textOf("stored_bytes", totals), textOf("bits_per_weight", totals)});
        }
    };
    if (report.reference)
        addModel(*report.reference, [&](TensorId tensor) -> const Entry& { return report.tensors[tensor]->reference; });
    for (const CandidateId i : report.candidateIds())
        addModel(report.candidates[i], [&](TensorId tensor) -> const Entry& { return report.entryOf(tensor, i); });
    return table;
}

TextTable adapterTable(const Report& report) {
    constexpr std::array kShown{"lora_rank",      "lora_alpha",    "lora_scale",
                                "delta_mean_abs", "delta_max_abs", "delta_retained"};
    const auto shown = std::span(kShown).first(kShown.size() - (report.reference ? 0 : 1));
    TextTable table{{{"Model"}, {"Adapted kind"}, {"Modules", true}}, {}};
    for (const char* id : shown)
        table.headings.push_back({std::string(metric(id).title), true});
    for (const CandidateId i : report.candidateIds()) {
        std::map<std::string_view, Totals> kinds;
        Totals all;
        for (const TensorId tensor : report.tensorIds()) {
            if (const Entry& entry = report.entryOf(tensor, i); entry.delta) {
                kinds[report.tensors[tensor]->place.kind].add(entry);
                all.add(entry);
            }
        }
        const auto addRow = [&](std::string_view kind, const Totals& totals) {
            auto& row = table.rows.emplace_back(
                std::vector{report.candidates[i].label, std::string(kind), std::to_string(totals.tensors)});
            for (const char* id : shown)
                row.push_back(textOf(id, totals));
        };
        if (!kinds.empty())
            addRow("all", all);
        for (const auto& [kind, totals] : kinds)
            addRow(kind, totals);
    }
    return table;
}

std::string describeReference(const Report& report) {
    if (report.isImported())
        return concat("From a ", originName(report.origin), " of ", counted(report.tensors.size(), "tensor"),
                      ", without the weights.");
    if (report.kind() == Report::Kind::AdapterAlone)
        return "An adapter alone: add its base model and the merged one to see how much of it they hold.";
    if (report.kind() == Report::Kind::ModelAlone)
        return "From the headers alone: there is no reference to measure errors against.";
    const ModelInfo& reference = *report.reference;
    return concat("Compared with ", reference.label,
                  reference.fileBytes > 0 ? concat(" (", reference.format, ", ", humanBytes(reference.fileBytes), ")")
                                          : "",
                  report.isDifference() ? ", which is quantized too: these are differences, not errors." : ".");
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
