#include "engine/report/summary.h"

#include "engine/core/text.h"

#include <limits>
#include <map>

namespace ql {
namespace {

/// Messages that differ only in their tensor and their numbers have one cause.
std::string causeOf(const Entry& entry) {
    std::string cause = entry.message;
    const size_t fileEnd = cause.find(": ");
    const size_t tensorEnd = cause.find(": ", fileEnd + 1);
    if (tensorEnd == std::string::npos)
        return cause;
    std::string rest = cause.substr(tensorEnd);
    std::erase_if(rest, [](char letter) { return letter >= '0' && letter <= '9'; });
    return cause.substr(0, fileEnd) + rest;
}

} // namespace

Summary summarize(const Report& report, size_t candidate) {
    Summary summary;
    const std::vector<std::string> stacks = stacksOf(report);
    std::map<std::pair<std::string_view, std::string_view>, size_t> indexOfKind;
    double worst = -std::numeric_limits<double>::infinity();
    const Metric& snr = defaultMetric();
    for (TensorId tensor = 0; tensor < report.tensors.size(); ++tensor) {
        const TensorRecord& record = *report.tensors[tensor];
        const Entry& entry = record.candidates[candidate];
        ++summary.statusCounts.at(static_cast<size_t>(entry.status));
        if (entry.status != Status::Ok)
            continue;
        summary.all.add(entry);
        if (entry.storage && entry.storage->quantized)
            summary.quantized.add(entry);
        const NameParts& place = record.place;
        const auto [kind, isNew] = indexOfKind.try_emplace({place.stack, place.kind}, summary.kinds.size());
        if (isNew) {
            const bool needsStack = place.block && place.stack != stacks.front();
            summary.kinds.push_back(
                {needsStack ? concat(place.stack, ".*.", place.kind) : place.kind, record.isMatrix(), {}});
        }
        summary.kinds[kind->second].totals.add(entry);
        if (const auto value = snr.of(entry); value && snr.badness(*value) > worst) {
            worst = snr.badness(*value);
            summary.worst = tensor;
        }
    }
    return summary;
}

std::vector<TensorId> worstTensors(const Report& report, std::span<const size_t> candidates, const Metric& metric,
                                   size_t limit) {
    std::vector<std::pair<double, TensorId>> ranked;
    for (TensorId tensor = 0; tensor < report.tensors.size(); ++tensor) {
        std::optional<double> worst;
        for (const size_t candidate : candidates) {
            const Entry& entry = report.tensors[tensor]->candidates[candidate];
            const Totals totals(entry);
            if (isFailure(entry.status))
                worst = std::numeric_limits<double>::infinity();
            else if (const auto value = metric.of(totals);
                     value && (!totals.isExact() || metric.measures != Metric::Measures::Error))
                worst = std::max(worst, std::optional(metric.badness(*value)));
        }
        if (worst)
            ranked.emplace_back(-*worst, tensor);
    }
    const auto end = ranked.begin() + static_cast<ptrdiff_t>(std::min(limit, ranked.size()));
    std::partial_sort(ranked.begin(), end, ranked.end());
    std::vector<TensorId> tensors;
    std::transform(ranked.begin(), end, std::back_inserter(tensors), [](const auto& item) { return item.second; });
    return tensors;
}

std::vector<std::string> stacksOf(const Report& report) {
    StackSizes sizes;
    for (const RecordPtr& record : report.tensors)
        sizes.add(record->place, record->elements());
    return sizes.largestFirst();
}

std::vector<std::string> problemsOf(const Report& report, size_t candidate) {
    std::vector<std::pair<std::string, size_t>> causes;
    std::map<std::string, size_t> indexOfCause;
    for (const RecordPtr& record : report.tensors) {
        const Entry& entry = record->candidates[candidate];
        if (entry.message.empty())
            continue;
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
