#include "engine/report/report.h"

#include "engine/core/text.h"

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

std::vector<std::string> ModelInfo::facts() const {
    std::vector<std::string> known{format, fileBytes > 0 ? humanBytes(fileBytes) : "",
                                   bitsPerWeight() ? fixedNumber(bitsPerWeight().value_or(0), 2) + " bits/weight" : ""};
    std::erase(known, "");
    return known;
}

std::optional<double> ModelInfo::bitsPerWeight() const {
    return weights > 0 ? std::optional(8 * static_cast<double>(storedBytes) / static_cast<double>(weights))
                       : std::nullopt;
}

bool Report::isComplete() const {
    return !anyEntry(*this, [this](const Entry& entry) { return isPending(entry); });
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
