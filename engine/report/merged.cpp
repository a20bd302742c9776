#include "engine/report/merged.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/overrides/families.h"

namespace ql {

Report mergedReport(std::vector<std::pair<std::string, Report>> parts) {
    for (const auto& [name, report] : parts) {
        if (!report.part)
            throw Error(name, "is not a part; `compare --part K/N --json FILE` writes those");
    }
    const std::string& firstName = parts.at(0).first;
    const ReportPart first = parts[0].second.part.value();
    std::map<int, size_t> indexOfPart;
    size_t tensors = 0;
    for (const auto& [name, report] : parts) {
        const ReportPart& part = report.part.value();
        if (part.inputs != first.inputs || part.tensors != first.tensors ||
            report.candidates.size() != parts[0].second.candidates.size())
            throw Error(name,
                        concat("was made from other files, with other options or by another release than ", firstName));
        if (part.count != first.count)
            throw Error(name, concat("is one of ", part.count, " parts, but ", firstName, " is one of ", first.count));
        if (const auto [known, isNew] = indexOfPart.try_emplace(part.number, indexOfPart.size()); !isNew)
            throw Error(name, concat("is part ", part.number, ", and so is ", parts[known->second].first));
        tensors += report.tensors.size();
    }
    std::vector<int> missing;
    for (int number = 1; number <= first.count; ++number) {
        if (!indexOfPart.contains(number))
            missing.push_back(number);
    }
    if (!missing.empty())
        throw Error(concat("of the ", first.count, " parts, ", rangesText(missing), missing.size() > 1 ? " are" : " is",
                           " missing"));

    std::vector<RecordPtr> records(tensors);
    for (const auto& [name, report] : parts) {
        for (size_t i = 0; const TensorId place : report.part.value().places) {
            if (tensors != first.tensors || records[place])
                throw Error(name, "the parts are damaged: their tensors do not add up to the whole");
            records[place] = report.tensors[i++];
        }
    }
    Report whole = std::move(parts[indexOfPart.at(1)].second);
    whole.tensors = std::move(records);
    whole.part.reset();
    return whole;
}

} // namespace ql
