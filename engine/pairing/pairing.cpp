#include "engine/pairing/pairing.h"

#include "engine/core/text.h"
#include "engine/pairing/name_matching.h"
#include "engine/pairing/name_tables.h"

#include <unordered_map>
#include <unordered_set>

namespace ql {
namespace {

void fail(Operand& operand, const Error& error) {
    operand.status = error.kind() == Error::Kind::Unsupported ? Status::Unsupported : Status::Unreadable;
    operand.message = error.what();
}

void judgeAlone(Operand& operand) {
    if (operand.weight != nullptr && operand.weight->problem)
        fail(operand, *operand.weight->problem);
}

void judge(const Operand& reference, Operand& candidate) {
    judgeAlone(candidate);
    if (isFailure(candidate.status))
        return;
    if (candidate.weight == nullptr && (reference.weight == nullptr || reference.isTied)) {
        candidate.status = Status::Absent;
    } else if (isFailure(reference.status)) {
        candidate.status = reference.status;
        candidate.message = "in the reference, " + reference.message;
    } else if (candidate.weight == nullptr) {
        candidate.status = Status::OnlyInReference;
    } else if (reference.weight == nullptr) {
        candidate.status = Status::OnlyInCandidate;
    } else if (const Shape ours = candidate.shape().value(), theirs = reference.shape().value();
               squeezed(ours) != squeezed(theirs)) {
        candidate.status = Status::ShapeMismatch;
        candidate.message =
            Error(candidate.weight->parts.front()->file->name, candidate.weight->name,
                  concat("its shape is ", shapeText(ours), ", but the reference's is ", shapeText(theirs)))
                .what();
    }
}

/// A layout applies where one side is packed, and so [outputs, inputs], and the other is as the architecture has it.
void applyLayout(const NameTables::Layout& layout, std::span<const Model* const> models, std::vector<Job>& jobs,
                 size_t slot) {
    const Transform& transform = transformNamed(layout.transform);
    bool applies = std::ranges::any_of(models, [&](const Model* model) {
        return std::ranges::count(layout.modelTypes, model->checkpoint().config.modelType) > 0;
    });
    std::vector<Operand*> operands;
    for (Job& job : jobs) {
        Operand& candidate = job.candidates[slot];
        if (!job.reference.isDecodable() || !candidate.isDecodable() ||
            job.reference.weight->scheme.quantized == candidate.weight->scheme.quantized ||
            !layout.tensors.matches(job.name))
            continue;
        operands.push_back(&candidate);
        // Without a config, layers that are not square give the layout away.
        applies |= job.reference.shape() != candidate.shape() &&
                   job.reference.shape() == transform.reshape(candidate.shape().value());
    }
    for (Operand* operand : applies ? operands : std::vector<Operand*>())
        operand->transforms.push_back(&transform);
}

/// Builds the jobs, one candidate at a time, so that no candidate changes how another is paired.
class JobList {
public:
    JobList(const Model& reference, size_t candidateCount) : m_reference(reference), m_candidateCount(candidateCount) {
        for (const Weight& weight : reference.weights())
            m_jobs.push_back({weight.name, {.weight = &weight}, std::vector<Operand>(candidateCount)});
    }

    void addCandidate(const Model& candidate, size_t slot) {
        const std::vector<const Weight*> matches = matchNames(m_reference, candidate);
        for (size_t i = 0; i < matches.size(); ++i) {
            const Weight* twin = matches[i] == nullptr ? findTiedTwin(candidate, m_jobs[i].name) : nullptr;
            m_jobs[i].candidates[slot] = {.weight = twin != nullptr ? twin : matches[i], .isTied = twin != nullptr};
        }
        const std::unordered_set<const Weight*> paired(matches.begin(), matches.end());
        for (const Weight& weight : candidate.weights()) {
            if (!paired.contains(&weight))
                jobOfExtra(weight.name).candidates[slot].weight = &weight;
        }
        for (const NameTables::Layout& layout : NameTables::builtIn().layouts)
            applyLayout(layout, std::array{&m_reference, &candidate}, m_jobs, slot);
    }

    std::vector<Job> finish() {
        for (Job& job : m_jobs) {
            judgeAlone(job.reference);
            for (Operand& candidate : job.candidates)
                judge(job.reference, candidate);
        }
        if (!m_extraJobs.empty())
            std::ranges::stable_sort(m_jobs, naturalLess, &Job::name);
        return std::move(m_jobs);
    }

private:
    /// The job of a tensor that the reference does not store.
    Job& jobOfExtra(const std::string& name) {
        const auto [known, isNew] = m_extraJobs.try_emplace(name, m_jobs.size());
        if (isNew) {
            const Weight* twin = findTiedTwin(m_reference, name);
            m_jobs.push_back(
                {name, {.weight = twin, .isTied = twin != nullptr}, std::vector<Operand>(m_candidateCount)});
        }
        return m_jobs[known->second];
    }

    const Model& m_reference;
    size_t m_candidateCount;
    std::vector<Job> m_jobs;
    std::unordered_map<std::string, size_t> m_extraJobs;
};

} // namespace

std::optional<Shape> Operand::shape() const {
    if (weight == nullptr || !weight->shape)
        return std::nullopt;
    Shape result = *weight->shape;
    for (const Transform* transform : transforms)
        result = transform->reshape(result);
    return result;
}

MatrixPtr Operand::open() const {
    MatrixPtr matrix = weight->open(*weight);
    for (const Transform* transform : transforms)
        matrix = transform->wrap(std::move(matrix));
    return matrix;
}

std::string Operand::transformText() const {
    std::vector<std::string> steps;
    if (isTied)
        steps.push_back("tied to " + weight->name);
    for (const Transform* transform : transforms)
        steps.emplace_back(transform->name);
    return join(steps, "; ");
}

std::vector<Job> pairModels(const Model* reference, const std::vector<ModelPtr>& candidates) {
    if (reference == nullptr) {
        std::vector<Job> jobs;
        for (const Weight& weight : candidates.at(0)->weights())
            judgeAlone(jobs.emplace_back(Job{weight.name, {}, {{.weight = &weight}}}).candidates.front());
        return jobs;
    }
    JobList jobs(*reference, candidates.size());
    for (size_t slot = 0; slot < candidates.size(); ++slot)
        jobs.addCandidate(*candidates[slot], slot);
    return jobs.finish();
}

} // namespace ql
