#include "engine/report/joined.h"

#include "engine/core/error.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"

#include <unordered_map>
#include <unordered_set>

namespace ql {

void StoredCandidate::refuseAsOutput(const std::filesystem::path& output) const {
    if (std::error_code ignored; std::filesystem::equivalent(output, path, ignored))
        throw Error(output.string(), "is the report that is being read");
}

std::vector<StoredCandidate> candidatesOf(const ReportPtr& report, const std::filesystem::path& path) {
    if (!report->reference)
        throw Error(path.string(),
                    concat("a ", report->importedFrom.empty() ? "report of one model" : report->importedFrom,
                           " holds no errors, so it opens only by itself"));
    std::vector<StoredCandidate> candidates;
    for (size_t index = 0; index < report->candidates.size(); ++index)
        candidates.push_back({report, index, path});
    return candidates;
}

std::string_view joinKeyOf(std::string_view tensorName) {
    return NameTables::builtIn().unwrapped(tensorName);
}

void addCandidate(Report& report, const StoredCandidate& stored) {
    std::unordered_map<std::string_view, const TensorRecord*> byName;
    std::unordered_map<std::string_view, const TensorRecord*> byKey;
    for (const RecordPtr& record : stored.report->tensors) {
        if (record->candidates[stored.index].status != Status::Absent) {
            byName.emplace(record->name, record.get());
            byKey.emplace(joinKeyOf(record->name), record.get());
        }
    }
    for (RecordPtr& shared : report.tensors) {
        TensorRecord record = *shared;
        Entry& entry = record.candidates.emplace_back(Entry{.status = Status::Absent});
        const auto key = byKey.find(joinKeyOf(record.name));
        if (key != byKey.end()) {
            const TensorRecord& own = *(byName.contains(record.name) ? byName.at(record.name) : key->second);
            entry = own.candidates[stored.index];
            entry.isImported = true;
            if (!record.reference.storage) {
                record.reference = own.reference;
                record.shape = own.shape;
            }
            if (entry.status == Status::Ok && own.elements() > 0 && shared->elements() > 0 &&
                own.elements() != shared->elements())
                entry = {.status = Status::ShapeMismatch,
                         .message = Error(stored.path.filename().string(), own.name,
                                          concat("it has ", own.elements(), " weights, but the reference's has ",
                                                 shared->elements()))
                                        .what(),
                         .isImported = true};
        }
        shared = std::make_shared<TensorRecord>(std::move(record));
    }
    report.candidates.push_back(stored.report->candidates[stored.index]);
    report.setLabels(report.labels());
}

Report inOrder(Report report, const std::vector<size_t>& order) {
    const auto reorder = [&](auto& items) {
        const auto before = items;
        std::ranges::transform(order, items.begin(), [&](size_t from) { return before[from]; });
    };
    if (std::ranges::is_sorted(order))
        return report;
    reorder(report.candidates);
    for (RecordPtr& shared : report.tensors) {
        TensorRecord record = *shared;
        reorder(record.candidates);
        shared = std::make_shared<TensorRecord>(std::move(record));
    }
    return report;
}

Report joinedReport(const std::vector<StoredCandidate>& candidates) {
    Report report = *candidates.at(0).report;
    const auto isInPlace = [&](const StoredCandidate& own) {
        return own.report == candidates[0].report && &own == &candidates[0] + own.index;
    };
    if (candidates.size() == report.candidates.size() && std::ranges::all_of(candidates, isInPlace))
        return report;
    report.findings.clear();
    report.candidates.clear();
    report.tensors.clear();
    std::unordered_set<std::string_view> known;
    for (const StoredCandidate& stored : candidates) {
        std::vector<std::string_view> added;
        for (const RecordPtr& record : stored.report->tensors) {
            if (known.contains(joinKeyOf(record->name)) || record->candidates[stored.index].status == Status::Absent)
                continue;
            added.push_back(joinKeyOf(record->name));
            TensorRecord row = *record;
            row.candidates.clear();
            report.tensors.push_back(std::make_shared<TensorRecord>(std::move(row)));
        }
        known.insert(added.begin(), added.end());
    }
    std::ranges::stable_sort(report.tensors, naturalLess, &TensorRecord::name);
    for (const StoredCandidate& stored : candidates)
        addCandidate(report, stored);
    return report;
}

} // namespace ql
