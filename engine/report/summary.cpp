#include "engine/report/summary.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <limits>
#include <map>

namespace ql {
namespace {

/// Problems with equal keys are said once. Each refused format is listed, because each is another thing to fix.
auto repeatKeyOf(const Problem& problem) {
    const bool isRefusal = problem.kind == Problem::Kind::Unsupported;
    return std::tuple(problem.owner, std::string_view(problem.file), problem.kind,
                      isRefusal ? std::string_view(problem.cause) : "");
}

} // namespace

Summary summarize(const Report& report, CandidateId candidate) {
    Summary summary;
    StackSizes sizes;
    std::vector<const NameParts*> places; // one per kind
    std::map<std::pair<std::string_view, std::string_view>, size_t> indexOfKind;
    double worst = -std::numeric_limits<double>::infinity();
    const Metric& snr = defaultMetric();
    for (const TensorId tensor : report.tensorIds()) {
        const TensorRecord& record = *report.tensors[tensor];
        const Entry& entry = report.entryOf(tensor, candidate);
        sizes.add(record.place, record.elements());
        summary.notComputed += entry.status == Status::NotComputed ? 1 : 0;
        if (entry.status != Status::Ok)
            continue;
        if (!entry.isTied()) { // else it counts where it is stored
            summary.all.add(entry, false);
            if (entry.storage && entry.storage->quantized)
                summary.quantized.add(entry, false);
        }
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
    parallelFor(summaries.size(), [&](size_t i) { summaries[i] = summarize(report, CandidateId{i}); });
    return summaries;
}

std::vector<TensorId> worstTensors(const Report& report, std::span<const CandidateId> candidates, const Metric& metric,
                                   size_t limit) {
    constexpr TensorId kLeftOut{SIZE_MAX};
    std::vector<std::pair<double, TensorId>> ranked(report.tensors.size());
    parallelRuns(ranked.size(), [&](size_t index) {
        const TensorId tensor{index};
        std::optional<double> worst;
        for (const CandidateId candidate : candidates) {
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

std::vector<std::string> problemsOf(const Report& report, CandidateId candidate) {
    struct Repeated {
        const Problem* first;
        size_t repeats = 0;
    };
    std::vector<Repeated> ofTensors;
    std::map<decltype(repeatKeyOf({})), size_t> indexOfKey;
    for (const TensorId tensor :
         report.tensorsWhere([&](TensorId own) { return !report.entryOf(own, candidate).problems.empty(); })) {
        for (const Problem& problem : report.entryOf(tensor, candidate).problems) {
            const auto [known, isNew] = indexOfKey.try_emplace(repeatKeyOf(problem), ofTensors.size());
            if (isNew)
                ofTensors.push_back({&problem});
            else
                ++ofTensors[known->second].repeats;
        }
    }

    std::vector<std::string> lines;
    const auto addFileProblems = [&](const ModelInfo& model, Problem::Owner owner) {
        for (const Problem& own : model.problems) {
            // Where an index names the file's tensors, their rows say it already.
            if (const Problem problem = own.ownedBy(owner); !indexOfKey.contains(repeatKeyOf(problem)))
                lines.push_back(problem.text());
        }
    };
    if (report.reference)
        addFileProblems(*report.reference, Problem::Owner::Reference);
    addFileProblems(report.candidates[candidate], Problem::Owner::Model);
    for (const auto& [first, repeats] : ofTensors)
        lines.push_back(first->text() + (repeats == 0 ? "" : concat(" (and ", counted(repeats, "more tensor"), ")")));
    if (const std::optional<Problem>& problem = report.candidates[candidate].output->problem)
        lines.push_back("output error was not measured: " + problem->text());
    std::ranges::copy(report.candidates[candidate].notes, std::back_inserter(lines));
    return lines;
}

} // namespace ql
