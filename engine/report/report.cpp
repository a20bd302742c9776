#include "engine/report/report.h"

#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <set>

namespace ql {
namespace {

template <class Test>
bool anyEntry(const Report& report, const Test& test) {
    return std::ranges::any_of(report.tensors,
                               [&](const RecordPtr& record) { return std::ranges::any_of(record->candidates, test); });
}

} // namespace

void Sums::merge(const Sums& other) {
    count += other.count;
    absError += other.absError;
    squaredError += other.squaredError;
    signedError += other.signedError;
    referenceSquared += other.referenceSquared;
    candidateSquared += other.candidateSquared;
    dot += other.dot;
    weightedSquaredError += other.weightedSquaredError;
    weightedReferenceSquared += other.weightedReferenceSquared;
    maxAbsError = std::max(maxAbsError, other.maxAbsError);
    nonFiniteErrors += other.nonFiniteErrors;
}

void Delta::merge(const Delta& other) {
    if (*this == Delta()) {
        *this = other;
        return;
    }
    rank = rank == other.rank && alpha == other.alpha ? rank : 0;
    count += other.count;
    absolute += other.absolute;
    squared += other.squared;
    peak = std::max(peak, other.peak);
    dot += other.dot;
}

void Entry::fail(Problem problem) {
    status = statusAfter(problem.kind);
    problems = {std::move(problem)};
}

bool Entry::hasProblem(Problem::Kind kind) const {
    return std::ranges::find(problems, kind, &Problem::kind) != problems.end();
}

std::string Entry::message() const {
    std::vector<std::string> texts;
    std::ranges::transform(problems, std::back_inserter(texts), &Problem::text);
    return join(texts, "; ");
}

int64_t TensorRecord::elements() const {
    if (shape)
        return elementCount(*shape);
    int64_t count = 0;
    for (const Entry& entry : candidates)
        count = count == 0 && entry.storage ? entry.storage->weights : count;
    return count;
}

bool TensorRecord::isComputed() const {
    return std::ranges::find(candidates, Status::NotComputed, &Entry::status) == candidates.end();
}

bool TensorRecord::isMatrix() const {
    if (shape)
        return shape->size() - static_cast<size_t>(std::ranges::count(*shape, 1)) >= 2;
    // An import may give only the number of weights.
    constexpr int64_t kLongestVector = 65536;
    return elements() == 0 || elements() > kLongestVector || std::ranges::any_of(candidates, [](const Entry& entry) {
               return entry.storage && entry.storage->quantized;
           });
}

std::optional<double> ModelInfo::bitsPerWeight() const {
    return weights > 0 && storedBytes > 0 && !isAdapter
               ? std::optional(8 * static_cast<double>(storedBytes) / static_cast<double>(weights))
               : std::nullopt;
}

std::string mainFormatOf(const std::map<std::pair<bool, std::string>, int64_t>& weightsByFormat) {
    const auto most = std::ranges::max_element(
        weightsByFormat, {}, [](const auto& item) { return std::pair(item.first.first, item.second); });
    const auto quantized = std::ranges::count_if(weightsByFormat, [](const auto& item) { return item.first.first; });
    return most == weightsByFormat.end() ? "unknown" : concat(quantized > 1 ? "mostly " : "", most->first.second);
}

Report::Kind Report::kind() const {
    if (candidates.empty())
        return Kind::Empty;
    if (reference)
        return reference->quantized ? Kind::Differences : Kind::Errors;
    return candidates.front().isAdapter ? Kind::AdapterAlone : Kind::ModelAlone;
}

std::vector<TensorId> Report::tensorsWhere(const std::function<bool(TensorId)>& test) const {
    std::vector<TensorId> found;
    for (const size_t index : indicesWhere(tensors.size(), [&](size_t own) { return test(TensorId{own}); }))
        found.push_back(TensorId{index});
    return found;
}

std::optional<CandidateId> Report::candidateOf(ModelId model) const {
    if (reference && model == 0)
        return std::nullopt;
    return CandidateId{model - (reference ? 1 : 0)};
}

const Entry& Report::entryOf(TensorId tensor, CandidateId candidate) const {
    // A multiple of the kinds of an expert, for loops over one kind.
    constexpr size_t kAhead = 12;
    constexpr size_t kCacheLine = 64;
    if (tensor + 2 * kAhead < tensors.size()) {
        const TensorRecord& later = *tensors[tensor + 2 * kAhead];
        __builtin_prefetch(&later.candidates);
        const auto* next = reinterpret_cast<const char*>(&tensors[tensor + kAhead]->candidates[candidate]);
        for (size_t byte = 0; byte < sizeof(Entry); byte += kCacheLine)
            __builtin_prefetch(next + byte);
    }
    return tensors[tensor]->candidates[candidate];
}

bool Report::isComplete() const {
    return !lacksRows && std::ranges::all_of(tensors, &TensorRecord::isComputed);
}

bool Report::hasHarm() const {
    return std::ranges::any_of(candidates, &ModelInfo::hasHarm);
}

bool Report::hasOutputError() const {
    return std::ranges::any_of(candidates, [](const ModelInfo& model) { return static_cast<bool>(model.output); });
}

bool Report::hasFailures() const {
    const auto isDamaged = [](const ModelInfo& model) { return !model.problems.empty(); };
    return (reference && isDamaged(*reference)) || std::ranges::any_of(candidates, isDamaged) ||
           anyEntry(*this, [](const Entry& entry) { return isFailure(entry.status); });
}

void Report::setLabels(const std::vector<std::string>& labels) {
    std::set<std::string> used;
    const auto give = [&](ModelInfo& model, const std::string& wanted) {
        model.label = wanted;
        for (int number = 2; !used.insert(model.label).second; ++number)
            model.label = concat(wanted, "-", number);
    };
    // Candidates choose first, because their labels are a column of the CSV.
    for (size_t i = 0; i < candidates.size(); ++i)
        give(candidates[i], labels.at(i + (reference ? 1 : 0)));
    if (reference)
        give(*reference, labels.front());
}

std::vector<std::string> Report::labels() const {
    std::vector<std::string> all;
    if (reference)
        all.push_back(reference->label);
    for (const ModelInfo& candidate : candidates)
        all.push_back(candidate.label);
    return all;
}

} // namespace ql
