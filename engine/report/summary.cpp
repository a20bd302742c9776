#include "engine/report/summary.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <limits>
#include <map>

namespace ql {
namespace {

/// Messages that differ only in their tensor and their numbers have one cause.
std::string causeOf(const Entry& entry) {
    const std::string& cause = entry.message;
    const size_t fileEnd = cause.find(": ");
    const size_t tensorEnd = cause.find(": ", fileEnd + 1);
    if (tensorEnd == std::string::npos)
        return cause;
    return cause.substr(0, fileEnd) + withoutDigits(cause.substr(tensorEnd));
}

} // namespace

Summary summarize(const Report& report, size_t candidate) {
    Summary summary;
    StackSizes sizes;
    std::vector<const NameParts*> places; // one per kind
    std::map<std::pair<std::string_view, std::string_view>, size_t> indexOfKind;
    double worst = -std::numeric_limits<double>::infinity();
    const Metric& snr = defaultMetric();
    for (TensorId tensor = 0; tensor < report.tensors.size(); ++tensor) {
        const TensorRecord& record = *report.tensors[tensor];
        const Entry& entry = report.entryOf(tensor, candidate);
        sizes.add(record.place, record.elements());
        if (entry.status != Status::Ok)
            continue;
        summary.all.add(entry, false);
        if (entry.storage && entry.storage->quantized)
            summary.quantized.add(entry, false);
        const NameParts& place = record.place;
        const auto [kind, isNew] = indexOfKind.try_emplace({place.stack, place.kind}, summary.kinds.size());
        if (isNew) {
            places.push_back(&place);
            summary.kinds.push_back({place.kind, record.isMatrix(), {}});
        }
        summary.kinds[kind->second].totals.add(entry, false);
        if (const auto value = snr.of(entry); value && snr.badness(*value) > worst) {
            worst = snr.badness(*value);
            summary.worst = tensor;
        }
    }
    const std::vector<std::string> stacks = sizes.largestFirst();
    for (size_t i = 0; i < places.size(); ++i) {
        if (places[i]->block && places[i]->stack != stacks.front())
            summary.kinds[i].name.insert(0, places[i]->stack + ".*.");
    }
    return summary;
}

std::vector<Summary> summarizeAll(const Report& report) {
    std::vector<Summary> summaries(report.candidates.size());
    parallelFor(summaries.size(), [&](size_t i) { summaries[i] = summarize(report, i); });
    return summaries;
}

std::vector<TensorId> worstTensors(const Report& report, std::span<const size_t> candidates, const Metric& metric,
                                   size_t limit) {
    constexpr TensorId kLeftOut = SIZE_MAX;
    std::vector<std::pair<double, TensorId>> ranked(report.tensors.size());
    parallelRuns(ranked.size(), [&](TensorId tensor) {
        std::optional<double> worst;
        for (const size_t candidate : candidates) {
            const Entry& entry = report.entryOf(tensor, candidate);
            if (isFailure(entry.status))
                worst = std::numeric_limits<double>::infinity();
            else if (const auto value = metric.of(entry);
                     value && (metric.measures != Metric::Measures::Error || !Totals(entry, false).isExact()))
                worst = std::max(worst, std::optional(metric.badness(*value)));
        }
        ranked[tensor] = {-worst.value_or(0), worst ? tensor : kLeftOut};
    });
    std::erase_if(ranked, [](const auto& item) { return item.second == kLeftOut; });
    const auto end = ranked.begin() + static_cast<ptrdiff_t>(std::min(limit, ranked.size()));
    std::partial_sort(ranked.begin(), end, ranked.end());
    std::vector<TensorId> tensors;
    std::transform(ranked.begin(), end, std::back_inserter(tensors), [](const auto& item) { return item.second; });
    return tensors;
}

std::vector<std::string> problemsOf(const Report& report, size_t candidate) {
    std::vector<std::pair<std::string, size_t>> causes;
    std::map<std::string, size_t> indexOfCause;

    for (const TensorId tensor : indicesWhere(
             report.tensors.size(), [&](TensorId own) { return !report.entryOf(own, candidate).message.empty(); })) {
        const Entry& entry = report.entryOf(tensor, candidate);
        const auto [cause, isNew] = indexOfCause.try_emplace(causeOf(entry), causes.size());
        if (isNew)
            causes.emplace_back(entry.message, 0);
        else
            ++causes[cause->second].second;
    }
    std::vector<std::string> lines;
    const auto addFileProblems = [&](const ModelInfo& model, std::string_view prefix) {
        for (const std::string& problem : model.problems) {
            // Where an index names the file's tensors, their rows say it already.
            const std::string cause = concat(prefix, problem.substr(0, problem.find(": ") + 2));
            if (std::ranges::none_of(causes, [&](const auto& known) { return known.first.starts_with(cause); }))
                lines.push_back(concat(prefix, problem));
        }
    };
    if (report.reference)
        addFileProblems(*report.reference, "in the reference, ");
    addFileProblems(report.candidates[candidate], "");
    for (const auto& [message, repeats] : causes)
        lines.push_back(repeats == 0 ? message : concat(message, " (and ", counted(repeats, "more tensor"), ")"));
    std::ranges::copy(report.candidates[candidate].notes, std::back_inserter(lines));
    return lines;
}

} // namespace ql
