#include "engine/findings/findings.h"

#include "engine/core/threads.h"
#include "engine/findings/inspection.h"

namespace ql {

Report withFindings(Report report) {
    if (report.part) // many findings depend on what most tensors do
        return report;
    std::vector<Finding> findings;
    const auto inspect = [&](std::optional<size_t> candidate) {
        Inspection model(report, candidate, findings);
        findDamage(model);
        findConfigFaults(model);
        findEarlierQuantization(model);
        findZeroPointFaults(model);
        // Against another model, every difference would be a finding of its own.
        if (!candidate || findWrongReference(model))
            return;
        findMissingTensors(model);
        findErrors(model);
        findAdapterFaults(model);
    };
    if (report.reference)
        inspect(std::nullopt);
    for (size_t candidate = 0; candidate < report.candidates.size(); ++candidate)
        inspect(candidate);
    std::ranges::stable_sort(findings, {}, &Finding::severity);
    report.findings = std::move(findings);
    return report;
}

std::vector<std::string> untested(const Report& report) {
    std::vector<std::string> lines;
    const auto count = [&](const auto& test) {
        size_t sum = 0;
        for (size_t candidate = 0; candidate < report.candidates.size(); ++candidate)
            sum += indicesWhere(report.tensors.size(), [&](TensorId tensor) {
                       return test(report.entryOf(tensor, candidate));
                   }).size();
        return sum;
    };
    if (report.part)
        return {"anything, because this is one part of a comparison; merge the parts first"};
    if (!report.importedFrom.empty())
        lines.push_back(concat("all that needs the weights, which a ", report.importedFrom, " does not hold"));
    else if (!report.reference || report.isDifference())
        lines.emplace_back("whether the weights are the original's (wrong, swapped, zeroed or wrongly scaled tensors, "
                           "damaged single weights, most dropped tensors): that needs the original as the reference");
    if (report.importedFrom.empty() && count([](const Entry& entry) {
                                           return entry.status == Status::Ok && !entry.isRead && !entry.sums &&
                                                  !entry.isImported;
                                       }) > 0)
        lines.emplace_back("the values of tensors that have not been read");
    if (const size_t unsupported = count([](const Entry& entry) { return entry.status == Status::Unsupported; });
        unsupported > 0)
        lines.push_back(concat(counted(unsupported, "tensor"), " in formats that are not decoded"));
    if (const size_t folded =
            count([](const Entry& entry) { return entry.diagnosis && entry.diagnosis->cause == Cause::UnknownFold; });
        folded > 0)
        lines.push_back(concat(counted(folded, "layer"),
                               " whose inputs seem to hold scales that were folded into tensors of unknown names"));
    return lines;
}

std::string countFindings(const std::vector<Finding>& findings) {
    std::vector<std::string> parts;
    for (const auto& [severity, noun] :
         {std::pair{Severity::Error, "error"}, {Severity::Warning, "warning"}, {Severity::Info, "note"}}) {
        if (const auto count = std::ranges::count(findings, severity, &Finding::severity); count > 0)
            parts.push_back(counted(static_cast<size_t>(count), noun));
    }
    return parts.empty() ? "No findings" : join(parts, ", ");
}

} // namespace ql
