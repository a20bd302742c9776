#include "engine/pairing/pairing.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/pairing/assembler.h"
#include "engine/pairing/folds.h"
#include "engine/pairing/matcher.h"
#include "engine/pairing/name_matching.h"

#include <unordered_map>

namespace ql {
namespace {

void judgeAlone(Operand& operand) {
    if (operand.weight != nullptr && operand.weight->problem)
        operand.fail(operand.weight->problem->problem());
}

void judge(const Operand& reference, Operand& candidate) {
    judgeAlone(candidate);
    if (candidate.status != Status::Ok)
        return;
    if (candidate.weight == nullptr && (reference.weight == nullptr || reference.isTied)) {
        candidate.status = Status::Absent;
    } else if (isFailure(reference.status)) {
        candidate.fail(reference.problem->ownedBy(Problem::Owner::Reference));
    } else if (candidate.weight == nullptr) {
        candidate.status = Status::OnlyInReference;
    } else if (reference.weight == nullptr) {
        candidate.status = Status::OnlyInCandidate;
    } else if (squeezed(candidate.shape().value()) != squeezed(reference.shape().value())) {
        failOnShape(candidate, reference.shape().value());
    }
}

/// Builds the jobs, one candidate at a time, so that no candidate changes how another is paired.
class JobList {
public:
    JobList(const Model& reference, size_t candidateCount)
        : m_reference(reference), m_units(unitsOf(reference)), m_candidateCount(candidateCount) {
        m_pairing.jobs.reserve(2 * m_units.size()); // what stays unused is never touched
        for (const Unit& unit : m_units)
            m_pairing.jobs.push_back({unit.name, unit.operand, std::vector<Operand>(candidateCount)});
        m_pairing.referenceTensors = m_units.size();
    }

    void addCandidate(const Model& candidate, size_t slot) {
        std::vector<Job>& jobs = m_pairing.jobs;
        const NameTables& tables = NameTables::builtIn();
        Matcher matcher(m_reference, m_units, candidate);
        for (size_t i = 0; i < m_units.size(); ++i) {
            const Weight* twin =
                matcher.matches[i].weight == nullptr ? findTiedTwin(candidate, m_units[i].name) : nullptr;
            jobs[i].candidates[slot] =
                twin != nullptr ? Operand{.isTied = true, .weight = twin} : std::move(matcher.matches[i]);
        }
        for (size_t i = 0; i < matcher.units.size(); ++i) {
            const Unit& extra = matcher.units[i];
            const bool isForeignHead = candidate.isGguf() && !m_reference.isGguf() && extra.name == tables.ggufHead;
            if (!matcher.isUsed[i])
                jobOfExtra(isForeignHead ? tables.heads.front() : extra.name).candidates[slot] = extra.operand;
        }
        for (size_t i = 0, count = jobs.size(); i < count; ++i) {
            if (const auto shape =
                    matcher.shapeWithoutPadding(jobs[i].name, jobs[i].reference, jobs[i].candidates[slot]))
                cutPadding(i, slot, *shape);
        }
        m_pairing.notes.push_back(std::move(matcher.note));
    }

    Pairing finish() {
        for (Job& job : m_pairing.jobs) {
            judgeAlone(job.reference);
            for (Operand& candidate : job.candidates)
                judge(job.reference, candidate);
        }
        if (!m_extraJobs.empty())
            std::ranges::stable_sort(m_pairing.jobs, naturalLess, &Job::name);
        std::erase_if(m_pairing.jobs, [](const Job& job) {
            return std::ranges::count(job.candidates, Status::Absent, &Operand::status) == std::ssize(job.candidates);
        });
        return std::move(m_pairing);
    }

private:
    /// The job of a tensor that the reference does not store.
    Job& jobOfExtra(const std::string& name) {
        const auto [known, isNew] = m_extraJobs.try_emplace(name, m_pairing.jobs.size());
        if (isNew) {
            const Weight* twin = findTiedTwin(m_reference, name);
            m_pairing.jobs.push_back(
                {name, {.isTied = twin != nullptr, .weight = twin}, std::vector<Operand>(m_candidateCount)});
        }
        return m_pairing.jobs[known->second];
    }

    /// A smaller reference needs a job of its own, because other candidates may have all of it.
    void cutPadding(size_t index, size_t slot, const Shape& shape) {
        std::vector<Job>& jobs = m_pairing.jobs;
        const Operand candidate = std::exchange(jobs[index].candidates[slot], {.status = Status::Absent});
        if (jobs[index].reference.shape() != shape) {
            const auto [known, isNew] =
                m_extraJobs.try_emplace(concat(jobs[index].name, "\n", shapeText(shape)), jobs.size());
            if (isNew)
                jobs.push_back({jobs[index].name, croppedOperand(jobs[index].reference, shape),
                                std::vector(m_candidateCount, Operand{.status = Status::Absent})});
            index = known->second;
        }
        jobs[index].candidates[slot] = croppedOperand(candidate, shape);
    }

    const Model& m_reference;
    std::vector<Unit> m_units;
    size_t m_candidateCount;
    Pairing m_pairing;
    std::unordered_map<std::string, size_t> m_extraJobs;
};

} // namespace

uint64_t Job::bytesToRead() const {
    uint64_t bytes = 0;
    for (const Operand& candidate : candidates)
        bytes += candidate.status == Status::Ok ? candidate.storedBytes() : 0;
    return bytes > 0 && reference.weight != nullptr ? bytes + reference.storedBytes() : bytes;
}

Pairing pairModels(const Model* reference, const std::vector<ModelPtr>& candidates) {
    if (reference == nullptr) {
        Pairing alone{.notes = {""}};
        std::vector<Unit> units = unitsOf(*candidates.at(0));
        alone.jobs.reserve(units.size());
        for (Unit& unit : units) {
            Job& job = alone.jobs.emplace_back(Job{std::move(unit.name), {}, {std::move(unit.operand)}});
            judgeAlone(job.candidates.front());
            if (job.candidates.front().weight->adaptation)
                job.adapter = std::make_shared<Operand>(job.candidates.front());
        }
        alone.referenceTensors = alone.jobs.size();
        return alone;
    }
    JobList jobs(*reference, candidates.size());
    for (size_t slot = 0; slot < candidates.size(); ++slot)
        jobs.addCandidate(*candidates[slot], slot);
    Pairing pairing = jobs.finish();
    for (size_t slot = 0; slot < candidates.size(); ++slot)
        attachFolds(*reference, *candidates[slot], slot, pairing.jobs);
    return pairing;
}

} // namespace ql
