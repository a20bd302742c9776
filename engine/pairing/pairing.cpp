#include "engine/pairing/pairing.h"

#include "engine/core/text.h"
#include "engine/pairing/assembler.h"
#include "engine/pairing/name_matching.h"
#include "engine/pairing/name_tables.h"

#include <unordered_map>

namespace ql {
namespace {

void judgeAlone(Operand& operand) {
    if (operand.weight != nullptr && operand.weight->problem)
        operand.fail(*operand.weight->problem);
}

void judge(const Operand& reference, Operand& candidate) {
    judgeAlone(candidate);
    if (candidate.status != Status::Ok)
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
    } else if (squeezed(candidate.shape().value()) != squeezed(reference.shape().value())) {
        failOnShape(candidate, reference.shape().value());
    }
}

/// Finds one candidate's counterpart of each of the reference's units: by name, and then by what they hold.
class Matcher {
public:
    Matcher(const Model& reference, const std::vector<Unit>& wanted, const Model& candidate)
        : units(unitsOf(candidate)), matches(wanted.size()), isUsed(units.size()), m_reference(reference),
          m_wanted(wanted), m_candidate(candidate) {
        matchByName(); // also across containers: GGUFs of diffusion models keep their names
        if (std::ranges::count(matches, nullptr, &Operand::weight) > 0 && std::ranges::count(isUsed, false) > 0)
            matchByParts();
    }

    /// True if the two are matrices that differ in padding rows only.
    bool differInPadding(const std::string& name, const Operand& reference, const Operand& candidate) {
        if (!reference.isDecodable() || !candidate.isDecodable() || m_reference.isGguf() == m_candidate.isGguf())
            return false;
        const Shape ours = candidate.shape().value();
        const Shape theirs = reference.shape().value();
        return ours.size() == 2 && theirs.size() == 2 && ours[0] != theirs[0] && ours[1] == theirs[1] &&
               std::min(ours[0], theirs[0]) > 1 && ours[1] > 1 &&
               architecture().recipeOf(name, m_reference.isGguf()).recipe->mayBePadded;
    }

    std::vector<Unit> units;
    std::vector<Operand> matches;
    std::vector<bool> isUsed;
    std::string note;

private:
    Architecture& architecture() {
        if (!m_architecture)
            m_architecture.emplace((m_candidate.isGguf() ? m_candidate : m_reference).checkpoint());
        return *m_architecture;
    }

    static bool isPacked(const Unit& unit) { return unit.operand.scheme().quantized; }

    void matchByName() {
        const std::vector<std::optional<size_t>> found = matchNames(m_wanted, units);
        for (size_t i = 0; i < found.size(); ++i) {
            // An expert that one side has packed may be transposed on the other, which only its recipe knows.
            if (found[i] && (!m_wanted[i].operand.slice || m_reference.isGguf() ||
                             isPacked(m_wanted[i]) == isPacked(units[*found[i]]))) {
                matches[i] = units[*found[i]].operand;
                isUsed[*found[i]] = true;
            }
        }
        transposeConv1d();
    }

    /// GPT-2 keeps its layers as [inputs, outputs], and quantizers pack them the other way.
    void transposeConv1d() {
        const NameTables& tables = NameTables::builtIn();
        bool applies = std::ranges::count(tables.conv1dModels, m_reference.checkpoint().config.modelType) +
                           std::ranges::count(tables.conv1dModels, m_candidate.checkpoint().config.modelType) >
                       0;
        std::vector<Operand*> layers;
        for (size_t i = 0; i < matches.size(); ++i) {
            const Operand& reference = m_wanted[i].operand;
            if (!reference.isDecodable() || !matches[i].isDecodable() ||
                reference.scheme().quantized == matches[i].scheme().quantized ||
                !tables.conv1dLayers.matches(m_wanted[i].name))
                continue;
            layers.push_back(&matches[i]);
            // Without a config, layers that are not square give the layout away.
            applies |=
                reference.shape() != matches[i].shape() && reference.shape() == transposedOperand(matches[i]).shape();
        }
        for (Operand* layer : applies ? layers : std::vector<Operand*>())
            *layer = transposedOperand(*layer);
    }

    /// Between two Hugging Face models, only experts are stored in more than one way.
    PlacedRecipe recipeOf(const Unit& unit, const Model& model) {
        static const Recipe unknown;
        if (!m_reference.isGguf() && !m_candidate.isGguf() && !splitName(unit.name).expert)
            return {&unknown, {}};
        return architecture().recipeOf(unit.name, model.isGguf(), unit.operand.slice.has_value());
    }

    void matchByParts() {
        std::unordered_map<std::string, std::pair<size_t, Ingredient>> offered;
        for (size_t i = 0; i < units.size(); ++i) {
            const PlacedRecipe placed = isUsed[i] ? PlacedRecipe() : recipeOf(units[i], m_candidate);
            for (size_t part = 0; placed.recipe != nullptr && part < placed.recipe->parts.size(); ++part)
                offered.try_emplace(placed.keyOf(part), i, Ingredient{&units[i].operand, *placed.recipe, part});
        }
        for (size_t i = 0; i < matches.size() && !offered.empty(); ++i) {
            if (matches[i].weight != nullptr)
                continue;
            const PlacedRecipe placed = recipeOf(m_wanted[i], m_reference);
            std::vector<Ingredient> sources;
            std::vector<size_t> used;
            for (size_t part = 0; part < placed.recipe->parts.size(); ++part) {
                if (const auto found = offered.find(placed.keyOf(part)); found != offered.end()) {
                    used.push_back(found->second.first);
                    sources.push_back(found->second.second);
                }
            }
            if (sources.empty() || sources.size() < placed.recipe->parts.size())
                continue;
            for (const size_t unit : used)
                isUsed[unit] = true;
            matches[i] = putTogether(m_wanted[i], *placed.recipe, sources);
        }
    }

    Operand putTogether(const Unit& wanted, const Recipe& recipe, const std::vector<Ingredient>& sources) {
        const auto damaged =
            std::ranges::find_if(sources, [](const Ingredient& source) { return !source.operand->isDecodable(); });
        if (damaged != sources.end())
            return *damaged->operand;
        if (!wanted.operand.isDecodable() || differInPadding(wanted.name, wanted.operand, *sources.front().operand))
            return *sources.front().operand;
        const bool isUnverified = !architecture().isKnown();
        if (isUnverified) {
            note = concat(
                "the architecture '", architecture().name(),
                "' is not in the tables, so its tensors were paired by the common names and its layout is unverified. "
                "An SNR near or below 0 dB may be rows that the converter reordered, not quantization error");
        }
        return assemble({&wanted.operand, recipe}, sources, architecture().sizes(), isUnverified);
    }

    const Model& m_reference;
    const std::vector<Unit>& m_wanted;
    const Model& m_candidate;
    std::optional<Architecture> m_architecture;
};

/// Builds the jobs, one candidate at a time, so that no candidate changes how another is paired.
class JobList {
public:
    JobList(const Model& reference, size_t candidateCount)
        : m_reference(reference), m_units(unitsOf(reference)), m_candidateCount(candidateCount) {
        for (const Unit& unit : m_units)
            m_pairing.jobs.push_back({unit.name, unit.operand, std::vector<Operand>(candidateCount)});
        m_pairing.referenceTensors = m_units.size();
    }

    void addCandidate(const Model& candidate, size_t slot) {
        std::vector<Job>& jobs = m_pairing.jobs;
        Matcher matcher(m_reference, m_units, candidate);
        for (size_t i = 0; i < m_units.size(); ++i) {
            const Weight* twin =
                matcher.matches[i].weight == nullptr ? findTiedTwin(candidate, m_units[i].name) : nullptr;
            jobs[i].candidates[slot] =
                twin != nullptr ? Operand{.weight = twin, .isTied = true} : std::move(matcher.matches[i]);
        }
        for (size_t i = 0; i < matcher.units.size(); ++i) {
            const Unit& extra = matcher.units[i];
            const bool isGgufHead = extra.name == "output.weight" && candidate.isGguf() && !m_reference.isGguf();
            if (!matcher.isUsed[i])
                jobOfExtra(isGgufHead ? "lm_head.weight" : extra.name).candidates[slot] = extra.operand;
        }
        for (size_t i = 0, count = jobs.size(); i < count; ++i) {
            if (matcher.differInPadding(jobs[i].name, jobs[i].reference, jobs[i].candidates[slot]))
                cutPadding(i, slot);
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
                {name, {.weight = twin, .isTied = twin != nullptr}, std::vector<Operand>(m_candidateCount)});
        }
        return m_pairing.jobs[known->second];
    }

    /// A shorter reference needs a job of its own, because other candidates may have all the rows.
    void cutPadding(size_t index, size_t slot) {
        std::vector<Job>& jobs = m_pairing.jobs;
        Operand candidate = jobs[index].candidates[slot];
        const int64_t rows = candidate.shape().value().front();
        const int64_t referenceRows = jobs[index].reference.shape().value().front();
        if (rows > referenceRows) {
            jobs[index].candidates[slot] = croppedOperand(candidate, referenceRows);
            return;
        }
        jobs[index].candidates[slot] = {.status = Status::Absent};
        const auto [known, isNew] = m_extraJobs.try_emplace(concat(jobs[index].name, "\n", rows), jobs.size());
        if (isNew)
            jobs.push_back({jobs[index].name, croppedOperand(jobs[index].reference, rows),
                            std::vector(m_candidateCount, Operand{.status = Status::Absent})});
        jobs[known->second].candidates[slot] = croppedOperand(candidate, rows);
    }

    const Model& m_reference;
    std::vector<Unit> m_units;
    size_t m_candidateCount;
    Pairing m_pairing;
    std::unordered_map<std::string, size_t> m_extraJobs;
};

} // namespace

Pairing pairModels(const Model* reference, const std::vector<ModelPtr>& candidates) {
    if (reference == nullptr) {
        Pairing alone{.notes = {""}};
        for (Unit& unit : unitsOf(*candidates.at(0)))
            judgeAlone(
                alone.jobs.emplace_back(Job{std::move(unit.name), {}, {std::move(unit.operand)}}).candidates.front());
        return alone;
    }
    JobList jobs(*reference, candidates.size());
    for (size_t slot = 0; slot < candidates.size(); ++slot)
        jobs.addCandidate(*candidates[slot], slot);
    return jobs.finish();
}

} // namespace ql
