#include "engine/report/harm_summary.h"

#include "engine/core/text.h"
#include "engine/report/output_tables.h"

#include <cmath>
#include <set>

namespace ql {

HarmSummary summarizeHarm(const Report& report, CandidateId candidate) {
    HarmSummary summary;
    std::vector<std::pair<double, TensorId>> harms;
    std::set<std::tuple<std::string, std::optional<int>, std::optional<int>>> unreached;
    for (const TensorId tensor : report.tensorIds()) {
        const NameParts& place = report.tensors[tensor]->place;
        const Entry& entry = report.entryOf(tensor, candidate);
        if (!entry.harm && entry.sums && place.expert)
            unreached.emplace(place.stack, place.block, place.expert);
        const double harm = entry.harm->divergence;
        if (harm != 0)
            harms.emplace_back(std::isnan(harm) ? HUGE_VAL : harm, tensor);
        summary.total += harm;
    }
    std::ranges::sort(harms, std::greater());
    for (double sum = 0; summary.tensorsForHalf < harms.size() && sum < summary.total / 2; ++summary.tensorsForHalf)
        sum += harms[summary.tensorsForHalf].first;
    summary.harmfulTensors = harms.size();
    summary.worst = harms.empty() ? std::nullopt : std::optional(harms.front().second);
    summary.unreachedExperts = unreached.size();
    return summary;
}

std::string describeHarm(const Report& report, CandidateId candidate) {
    const ModelInfo& model = report.candidates[candidate];
    if (!model.hasHarm)
        return {};
    const HarmSummary summary = summarizeHarm(report, candidate);
    if (!summary.worst)
        return concat("In ", model.label, ", no tensor that was compared does any harm.");
    const TensorRecord& worst = *report.tensors[*summary.worst];
    if (!std::isfinite(summary.total))
        return concat("In ", model.label, ", ", worst.name, " gives NaN or overflows.");

    const std::string tensors = counted(summary.harmfulTensors, report.isComplete() ? "tensor" : "compared tensor");
    const std::string share = percent(worst.candidates[candidate].harm->divergence / summary.total);
    std::string text =
        summary.tensorsForHalf == 1
            ? concat("In ", model.label, ", 1 of ", tensors, " causes ", share, " of the divergence: ", worst.name, ".")
            : concat("In ", model.label, ", ", summary.tensorsForHalf, " of ", tensors,
                     " cause half of the divergence, and ", worst.name, " alone ", share, ".");
    text += concat(" That is an estimate: the harms add up to ", divergenceText(summary.total));
    if (const std::optional<Divergence>& measured = model.output->divergence)
        text += concat(", and the measured total is ", divergenceText(measured->mean));
    if (summary.unreachedExperts > 0)
        text +=
            concat(". There is no data for ", counted(summary.unreachedExperts, "expert"), " that no token reached");
    return text + ".";
}

} // namespace ql
