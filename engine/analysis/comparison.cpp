#include "engine/analysis/comparison.h"

#include "engine/analysis/delta.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/pairing/adapter.h"

#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

namespace ql {
namespace {

bool isRepoId(std::string_view name) {
    return std::ranges::count(name, '/') <= 1 && name.find_first_of("\\:~") == std::string::npos &&
           !name.starts_with('/') && !name.starts_with('.') && !name.ends_with('/');
}

/// Experts are stored alike, so that one of the last few serves for most.
Boxed<Storage> shared(Storage storage) {
    thread_local std::array<Boxed<Storage>, 8> recent;
    thread_local size_t next = 0;
    const auto* same =
        std::ranges::find_if(recent, [&](const Boxed<Storage>& known) { return known && *known == storage; });
    return same != recent.end() ? *same : recent.at(next++ % recent.size()) = std::move(storage);
}

/// Makes the entries of one model.
class EntryMaker {
public:
    explicit EntryMaker(const Model& model) {
        if (!model.hasRules())
            return;
        const Overrides& overrides = *model.overrides();
        for (const LayerOverride& layer : overrides.layers) {
            if (layer.isOverridden && layer.rule)
                m_ruleOfLayer.emplace(layer.layer, overrides.rules[*layer.rule].key);
        }
    }

    Entry operator()(const Operand& operand, const std::string& rowName) const {
        Entry entry{.status = operand.status, .message = *operand.message, .transform = operand.transformText()};
        const Weight* weight = operand.weight;
        entry.isIncomplete = weight != nullptr && weight->problem && weight->problem->kind() == Error::Kind::Incomplete;
        if (weight == nullptr || (weight->scheme.family.empty() && !weight->shape))
            return entry;
        const auto rule = m_ruleOfLayer.find(withoutSuffix(weight->name, ".weight"));
        entry.storage = shared({.name = weight->name == rowName ? "" : weight->name,
                                .format = operand.scheme().name(),
                                .dtype = std::string(describe(weight->parts.front()->dtype).torchName),
                                .quantized = operand.scheme().quantized,
                                .bits = operand.scheme().bits,
                                .bytes = operand.isTied ? 0 : operand.storedBytes(),
                                .weights = operand.isTied || !weight->shape ? 0 : elementCount(operand.shape().value()),
                                .overridingRule = std::string(rule == m_ruleOfLayer.end() ? "" : rule->second),
                                .lowestCode = operand.scheme().lowestCode,
                                .endpointCodes = operand.scheme().endpointCodes,
                                .saturatedCodes = operand.scheme().saturatedCodes});
        return entry;
    }

private:
    std::unordered_map<std::string_view, std::string_view> m_ruleOfLayer;
};

/// `makers` has one for each model; the candidates' come last.
TensorRecord recordOf(const Job& job, std::span<const EntryMaker> makers, size_t candidates) {
    TensorRecord record{
        .name = job.name, .shape = job.reference.shape(), .reference = makers.front()(job.reference, job.name)};
    record.candidates.reserve(candidates);
    for (size_t i = 0; i < candidates; ++i) {
        const Operand& candidate = job.candidates[i];
        Entry& entry = record.candidates.emplace_back(makers.last(candidates)[i](candidate, job.name));
        if (job.reference.isTied && entry.status == Status::Ok)
            entry.transform = concat(entry.transform, entry.transform.empty() ? "" : "; ", "reference tied to ",
                                     job.reference.weight->name);
        if (entry.status == Status::ShapeMismatch && record.shape && candidate.shape() != record.shape &&
            std::ranges::equal(*record.shape | std::views::reverse, candidate.shape().value_or(Shape())))
            entry.diagnosis = Diagnosis{Cause::Transposed};
        if (job.adapter && entry.status == Status::Ok)
            entry.delta = describeDelta(*job.adapter);
        if (!record.shape)
            record.shape = candidate.shape();
    }
    return record;
}

} // namespace

ModelInfo describeModel(const Model& model) {
    const Checkpoint& checkpoint = model.checkpoint();
    ModelInfo info{.label = checkpoint.label,
                   .quantized = model.isQuantized(),
                   .isAdapter = model.isAdapter(),
                   .baseModel = isRepoId(checkpoint.config.baseModel) ? checkpoint.config.baseModel : "",
                   .metadata = checkpoint.metadata,
                   .problems = checkpoint.problems,
                   .notes = model.notes()};
    if (model.hasRules())
        info.overrides = model.overrides();
    for (const auto& file : checkpoint.files)
        info.fileBytes += file->stamp.size;
    std::map<std::pair<bool, std::string>, int64_t> weightsByFormat;
    for (const Weight& weight : model.weights()) {
        const int64_t count = weight.shape ? elementCount(*weight.shape) : 0;
        info.weights += count;
        info.storedBytes += weight.storedBytes();
        info.quantizedWeights += weight.scheme.quantized ? count : 0;
        if (weight.scheme.quantized == info.quantized && !weight.scheme.family.empty())
            weightsByFormat[{info.quantized, weight.scheme.name()}] += count;
    }
    if (!checkpoint.problems.empty() ||
        !std::ranges::all_of(model.weights(), [](const Weight& weight) { return weight.shape.has_value(); }))
        info.weights = info.quantizedWeights = 0;
    info.format = mainFormatOf(weightsByFormat);
    return info;
}

Comparison::Comparison(ModelPtr reference, std::vector<ModelPtr> candidates, Extras extras)
    : m_reference(std::move(reference)), m_candidates(std::move(candidates)), m_extras(std::move(extras)),
      m_pairing(pairModels(m_reference.get(), m_candidates)) {
    if (m_reference)
        attachExtras();
    makeRoomForStored();
    if (m_extras.only)
        std::erase_if(m_pairing.jobs, [&](const Job& job) { return !m_extras.only->matches(job.name); });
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

Report Comparison::outline() const {
    Report report;
    std::vector<EntryMaker> makers;
    for (const ModelPtr& model : models())
        makers.emplace_back(*model);
    if (m_reference)
        report.reference = describeModel(*m_reference);
    for (size_t i = 0; i < m_candidates.size(); ++i) {
        report.candidates.push_back(describeModel(*m_candidates[i]));
        report.candidates.back().overrides = m_candidates[i]->overrides();
        if (!m_pairing.notes[i].empty())
            report.candidates.back().notes.push_back(m_pairing.notes[i]);
    }
    report.importanceFile = m_extras.importance && m_reference ? m_extras.importance->source().name : "";
    report.adapter = m_extras.adapter && m_reference ? m_extras.adapter->checkpoint().label : "";
    report.setLabels(report.labels());

    // Places come from the first model, not the report, so that neither --only nor another candidate changes a row.
    const Model& first = m_reference ? *m_reference : *m_candidates.front();
    Placer placer;
    StackSizes sizes;
    for (const Weight& weight : first.weights()) {
        placer.add(weight.name);
        sizes.add(placer.placeOf(weight.name), weight.shape ? elementCount(*weight.shape) : 0);
    }
    report.tensors.reserve(jobs().size());
    Subsystems subsystems(sizes);
    std::vector<std::shared_ptr<TensorRecord>> records(jobs().size());
    parallelRuns(records.size(), [&](size_t tensor) {
        records[tensor] = std::make_shared<TensorRecord>(recordOf(jobs()[tensor], makers, m_candidates.size()));
        records[tensor]->place = placer.placeOf(records[tensor]->name);
    });
    for (std::shared_ptr<TensorRecord>& record : records) {
        record->subsystem = subsystems.of(record->place);
        report.tensors.push_back(std::move(record));
    }
    for (const StoredCandidate& stored : m_extras.stored)
        addCandidate(report, stored);
    return report;
}

std::vector<SourceFile> Comparison::files() const {
    std::vector<ModelPtr> all = models();
    if (m_extras.adapter)
        all.push_back(m_extras.adapter);
    std::vector<SourceFile> found;
    for (const ModelPtr& model : all) {
        for (const auto& file : model->checkpoint().files)
            found.push_back(*file);
        std::ranges::copy(model->checkpoint().config.files, std::back_inserter(found));
    }
    if (m_extras.importance)
        found.push_back(m_extras.importance->source());
    return found;
}

void Comparison::refuseAsOutput(const std::filesystem::path& path) const {
    for (const SourceFile& file : files()) {
        if (std::error_code ignored; std::filesystem::equivalent(path, file.path, ignored))
            throw Error(path.string(), "is one of the model's own files, which are never written to");
    }
    for (const StoredCandidate& stored : m_extras.stored)
        stored.refuseAsOutput(path);
}

} // namespace ql
