#include "engine/analysis/comparison.h"

#include "engine/core/text.h"
#include "engine/pairing/adapter.h"

#include <unordered_set>

namespace ql {

Comparison::Comparison(ModelPtr reference, std::vector<ModelPtr> candidates, Extras extras)
    : m_reference(std::move(reference)), m_hasOriginal(m_reference && !m_reference->isQuantized()),
      m_candidates(std::move(candidates)), m_extras(std::move(extras)),
      m_pairing(pairModels(m_reference.get(), m_candidates)) {
    if (m_reference)
        attachExtras();
    makeRoomForStored();
    for (const Job& job : jobs())
        m_isSelected.push_back(!m_extras.only || m_extras.only->matches(job.name));
    if (m_extras.only && std::find(m_isSelected.begin(), m_isSelected.end(), true) == m_isSelected.end())
        throw Error("--only matches no tensor");
    if (m_extras.share)
        keepShare(jobs(), *m_extras.share, m_isSelected);
}

void Comparison::attachExtras() {
    const auto note = [&](const std::string& text) {
        std::string& notes = m_pairing.notes.front();
        notes = concat(text, notes.empty() || text.empty() ? "" : "; ", notes);
    };
    const std::vector<ModelPtr> all = models();
    const auto gguf = std::ranges::find_if(all, &Model::isGguf);
    if (const ImportancePtr& file = m_extras.importance;
        file && attachImportance(file, *m_reference, gguf == all.end() ? *m_reference : **gguf, m_pairing.jobs) == 0)
        note(file->source().name + " has no entry for any tensor of the reference");
    if (m_extras.adapter)
        note(attachAdapter(*m_extras.adapter, *m_reference, m_pairing.jobs));
}

/// Every row of the report needs its job, even one with nothing to read.
void Comparison::makeRoomForStored() {
    if (m_extras.stored.empty())
        return;
    std::vector<Job>& jobs = m_pairing.jobs;
    std::unordered_set<std::string> known;
    for (const Job& job : jobs)
        known.emplace(joinKeyOf(job.name));
    for (const StoredCandidate& stored : m_extras.stored) {
        for (const RecordPtr& record : stored.report->tensors) {
            if (record->candidates[stored.index].status != Status::Absent &&
                known.emplace(joinKeyOf(record->name)).second)
                jobs.push_back({.name = record->name});
        }
    }
    for (Job& job : jobs)
        job.candidates.resize(m_candidates.size() + m_extras.stored.size(), {.status = Status::Absent});
    std::ranges::stable_sort(jobs, naturalLess, &Job::name);
}

std::vector<ModelPtr> Comparison::models() const {
    std::vector<ModelPtr> all = m_candidates;
    if (m_reference)
        all.insert(all.begin(), m_reference);
    return all;
}

std::vector<SourceFile> filesOf(std::vector<ModelPtr> models, const Extras& extras) {
    if (extras.adapter)
        models.push_back(extras.adapter);
    std::vector<SourceFile> found;
    for (const ModelPtr& model : models) {
        for (const auto& file : model->checkpoint().files)
            found.push_back(*file);
        std::ranges::copy(model->checkpoint().config.files, std::back_inserter(found));
    }
    if (extras.importance)
        found.push_back(extras.importance->source());
    return found;
}

} // namespace ql
