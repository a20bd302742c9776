#include "engine/report/import/imported.h"

#include "engine/containers/block_types.h"
#include "engine/containers/dtype.h"
#include "engine/containers/header.h"
#include "engine/core/error.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/report/import/limits.h"

#include <cmath>
#include <functional>

namespace ql {
namespace {

const DTypeInfo* plainTypeOf(std::string_view name) {
    const DTypeInfo* type = findDType(lowerCase(name));
    return type != nullptr ? type : findDType(upperCase(name));
}

void total(ModelInfo& model, const std::vector<RecordPtr>& records,
           const std::function<const Entry&(const TensorRecord&)>& entryOf) {
    std::map<std::pair<bool, std::string>, int64_t> formats;
    bool isKnown = true;
    for (const RecordPtr& record : records) {
        const Entry& entry = entryOf(*record);
        isKnown &= !isFailure(entry.status);
        if (!entry.storage)
            continue;
        model.weights += entry.storage->weights;
        model.quantizedWeights += entry.storage->quantized ? entry.storage->weights : 0;
        model.storedBytes += entry.storage->bytes;
        model.quantized |= entry.storage->quantized;
        formats[{entry.storage->quantized, entry.storage->format}] += entry.storage->weights;
    }
    if (model.format.empty())
        model.format = mainFormatOf(formats);
    if (!isKnown)
        model.weights = model.quantizedWeights = 0;
}

} // namespace

size_t Importer::candidateLabelled(const std::string& label) {
    const auto index =
        static_cast<size_t>(std::ranges::find(report.candidates, label, &ModelInfo::label) - report.candidates.begin());
    if (index == report.candidates.size())
        report.candidates.push_back({.label = label});
    checkCounts(m_records.size(), report.candidates.size(), kImportLimits);
    return index;
}

TensorRecord& Importer::record(const std::string& name) {
    if (name.size() > kMaxNameBytes)
        throw Error(name.substr(0, 60) + "...",
                    concat("its name is longer than the limit of ", kMaxNameBytes, " bytes"));
    const auto [place, isNew] = m_places.try_emplace(name, m_records.size());
    checkCounts(m_places.size(), report.candidates.size(), kImportLimits);
    return isNew ? m_records.emplace_back(TensorRecord{.name = name}) : m_records[place->second];
}

Entry& Importer::entry(TensorRecord& record, size_t candidate) {
    record.candidates.resize(std::max(record.candidates.size(), candidate + 1), {.status = Status::Absent});
    return record.candidates[candidate];
}

Report Importer::finish() {
    std::ranges::stable_sort(m_records, naturalLess, &TensorRecord::name);
    Placer placer;
    StackSizes sizes;
    for (TensorRecord& own : m_records) {
        placer.add(own.name);
        own.place = placer.placeOf(own.name);
        sizes.add(own.place, std::clamp<int64_t>(own.elements(), 1, kMaxElements / 16));
    }
    Subsystems subsystems(sizes);
    for (TensorRecord& own : m_records) {
        if (own.subsystem.empty())
            own.subsystem = subsystems.of(own.place);
        for (size_t candidate = 0; candidate < report.candidates.size(); ++candidate)
            entry(own, candidate).basis = Basis::Stated;
        report.tensors.push_back(std::make_shared<TensorRecord>(std::move(own)));
    }
    for (ModelInfo& model : report.candidates)
        model.isFromResults = true;
    checkTotals(report);
    if (report.reference)
        total(*report.reference, report.tensors, &TensorRecord::reference);
    for (size_t i = 0; i < report.candidates.size(); ++i)
        total(report.candidates[i], report.tensors,
              [i](const TensorRecord& own) -> const Entry& { return own.candidates[i]; });
    report.setLabels(report.labels());
    return std::move(report);
}

std::string plainFormatOf(std::string_view dtype) {
    const DTypeInfo* type = plainTypeOf(dtype);
    return type != nullptr ? lowerCase(type->name) : std::string(dtype);
}

bool isPlainFormat(std::string_view format) {
    return plainTypeOf(format) != nullptr;
}

void deriveLayout(Storage& storage) {
    for (const BlockType& type : kBlockTypes) {
        if (type.name == storage.format) {
            storage.layout = Layout::Ggml;
            storage.ggmlType = type.id;
        }
    }
    if (storage.format.starts_with("gptq-"))
        storage.layout = Layout::Gptq;
}

Entry damagedEntry(const Error& error) {
    return {.status = Status::Unreadable, .problems = {error.problem()}};
}

Storage storageOf(const std::string& name, std::string_view type, const Shape& shape) {
    Storage storage{.name = name, .format = upperCase(type), .quantized = true, .weights = elementCount(shape)};
    if (const DTypeInfo* plain = plainTypeOf(type)) {
        storage.format = lowerCase(plain->name);
        storage.dtype = plain->torchName;
        storage.quantized = false;
        storage.bits = 8 * plain->bytes;
        storage.bytes = static_cast<uint64_t>(storage.weights * plain->bytes);
    } else if (const auto* block = std::ranges::find(kBlockTypes, storage.format, &BlockType::name);
               block != kBlockTypes.end()) {
        storage.dtype = describe(DType::U8).torchName;
        storage.bits = 8 * block->bytes / block->values;
        storage.bytes = static_cast<uint64_t>(storage.weights / block->values * block->bytes);
    }
    deriveLayout(storage);
    return storage;
}

std::optional<Shape> checkedShape(const std::vector<std::optional<int64_t>>& dims) {
    Shape shape;
    for (const std::optional<int64_t>& dim : dims)
        shape.push_back(dim.value_or(-1));
    return isWithinLimits(shape) ? std::optional(shape) : std::nullopt;
}

} // namespace ql
