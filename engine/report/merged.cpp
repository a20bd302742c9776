#include "engine/report/merged.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/overrides/families.h"

namespace ql {

namespace {

TensorId placeOf(const Report& report, TensorId row) {
    const std::vector<TensorId>& places = report.part.value().places;
    return places.empty() ? row : places[row];
}

} // namespace

Report withOwnRowsOnly(Report part) {
    if (!part.part || part.part->number == 1)
        return part;
    std::vector<RecordPtr> own;
    std::vector<TensorId> places;
    for (const TensorId row : part.tensorIds()) {
        if (part.tensors[row]->isComputed()) {
            own.push_back(part.tensors[row]);
            places.push_back(placeOf(part, row));
        }
    }
    part.tensors = std::move(own);
    part.part->places = std::move(places);
    return part;
}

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

    constexpr std::string_view kDoNotAddUp = "the parts are damaged: their tensors do not add up to the whole";
    if (tensors < first.tensors)
        throw Error(firstName, kDoNotAddUp);
    std::vector<RecordPtr> records(first.tensors);
    for (const auto& [name, report] : parts) {
        for (const TensorId row : report.tensorIds()) {
            RecordPtr& record = records[placeOf(report, row)];
            if (!record || !record->isComputed())
                record = report.tensors[row];
            else if (report.tensors[row]->isComputed())
                throw Error(name, kDoNotAddUp);
        }
    }
    if (std::ranges::contains(records, RecordPtr()))
        throw Error(firstName, kDoNotAddUp);
    Report whole = std::move(parts[indexOfPart.at(1)].second);
    whole.tensors = std::move(records);
    whole.part.reset();
    whole.lacksRows = false;
    return whole;
}

} // namespace ql
