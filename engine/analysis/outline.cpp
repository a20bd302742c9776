// What the headers of a comparison tell, as a report.

#include "engine/analysis/comparison.h"
#include "engine/analysis/delta.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <map>
#include <ranges>
#include <unordered_map>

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
    if (same != recent.end())
        return *same;
    Boxed<Storage>& oldest = recent.at(next++ % recent.size());
    oldest = Boxed<Storage>(std::move(storage));
    return oldest;
}

std::optional<uint32_t> ggmlTypeOf(const Operand& operand) {
    // A tensor that is joined from several types has no layout.
    return operand.scheme().layout == Layout::Ggml ? std::optional(operand.weight->parts.front()->block->id)
                                                   : std::nullopt;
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
        Entry entry{.status = operand.status, .steps = operand.steps()};
        if (operand.problem)
            entry.problems = {*operand.problem};
        const Weight* weight = operand.weight;
        if (weight == nullptr || (weight->scheme.family.empty() && !weight->shape))
            return entry;
        const auto rule = m_ruleOfLayer.find(withoutSuffix(weight->name, ".weight"));
        entry.storage = shared({.name = weight->name == rowName ? "" : weight->name,
                                .format = operand.scheme().name(),
                                .layout = operand.scheme().layout,
                                .ggmlType = ggmlTypeOf(operand),
                                .dtype = std::string(describe(weight->parts.front()->dtype).torchName),
                                .quantized = operand.scheme().quantized,
                                .bits = operand.scheme().bits,
                                .groupSize = operand.scheme().groupSize,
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
TensorRecord recordOf(const Job& job, std::span<const EntryMaker> makers, size_t candidates, Depth depth) {
    TensorRecord record{
        .name = job.name, .shape = job.reference.shape(), .reference = makers.front()(job.reference, job.name)};
    record.candidates.reserve(candidates);
    for (size_t i = 0; i < candidates; ++i) {
        const Operand& candidate = job.candidates[i];
        Entry& entry = record.candidates.emplace_back(makers.last(candidates)[i](candidate, job.name));
        if (job.reference.isTied && entry.status == Status::Ok)
            entry.steps.push_back({Step::Kind::ReferenceTied, job.reference.weight->name});
        if (entry.status == Status::ShapeMismatch && record.shape && candidate.shape() != record.shape &&
            std::ranges::equal(*record.shape | std::views::reverse, candidate.shape().value_or(Shape())))
            entry.diagnoses = {{.symptom = Symptom::AxesSwapped}};
        if (job.adapter && entry.status == Status::Ok)
            entry.delta = describeDelta(*job.adapter);
        if (entry.status == Status::Ok && depth == Depth::Weights)
            entry.status = Status::NotComputed;
        if (!record.shape)
            record.shape = candidate.shape();
    }
    return record;
}

/// A row that the run is to leave alone says nothing of its tensor but how it is stored.
RecordPtr leftOut(TensorRecord record) {
    record.reference = {.storage = record.reference.storage};
    for (Entry& entry : record.candidates) {
        if (entry.status != Status::Absent)
            entry = {.status = Status::NotComputed, .steps = entry.steps, .storage = entry.storage};
    }
    return std::make_shared<TensorRecord>(std::move(record));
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

Report Comparison::outline(Depth depth) const {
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
    report.only = m_extras.only ? m_extras.only->source() : "";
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
        records[tensor] = std::make_shared<TensorRecord>(recordOf(jobs()[tensor], makers, m_candidates.size(), depth));
        records[tensor]->place = placer.placeOf(records[tensor]->name);
    });
    for (std::shared_ptr<TensorRecord>& record : records) {
        record->subsystem = subsystems.of(record->place);
        report.tensors.push_back(std::move(record));
    }
    for (const StoredCandidate& stored : m_extras.stored)
        addCandidate(report, stored);
    for (const TensorId tensor : report.tensorIds()) {
        if (!isSelected(tensor))
            report.tensors[tensor] = leftOut(*report.tensors[tensor]);
    }
    return report;
}

} // namespace ql
