#include "engine/report/joined.h"

#include "engine/core/error.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"

#include <unordered_map>
#include <unordered_set>

namespace ql {

void StoredCandidate::checkJoinable() const {
    if (standsAlone())
        throw Error(path.string(),
                    concat("a ", report->isImported() ? originName(report->origin) : "report of one model",
                           " holds no errors, so it opens only by itself"));
}

std::vector<StoredCandidate> candidatesOf(const ReportPtr& report, const std::filesystem::path& path) {
    std::vector<StoredCandidate> candidates;
    for (const CandidateId index : report->candidateIds())
        candidates.push_back({report, index, path});
    return candidates;
}

std::string_view joinKeyOf(std::string_view tensorName) {
    return NameTables::builtIn().unwrapped(tensorName);
}

void addCandidate(Report& report, const StoredCandidate& stored) {
    stored.checkJoinable();
    report.lacksRows |= stored.report->lacksRows;
    report.lacksSurveys |= stored.report->lacksSurveys;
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

            if (!record.reference.storage) {
                record.reference = own.reference;
                record.shape = own.shape;
            }
            if (entry.status == Status::Ok && own.elements() > 0 && shared->elements() > 0 &&
                own.elements() != shared->elements())
                entry = {.status = Status::ShapeMismatch,
                         .basis = Basis::Stated,
                         .problems = {Error(stored.path.filename().string(), own.name,
                                            concat("it has ", own.elements(), " weights, but the reference's has ",
                                                   shared->elements()),
                                            Error::Kind::ShapeMismatch)
                                          .problem()}};
        }
        shared = std::make_shared<TensorRecord>(std::move(record));
    }
    report.candidates.push_back(stored.report->candidates[stored.index]);
    report.candidates.back().isFromResults = true;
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
    report.only.clear(); // the others may cover more, and each row says whether it is computed
    report.part.reset();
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
