#pragma once

#include "engine/core/text.h"
#include "engine/report/report.h"

#include <functional>
#include <map>
#include <span>

namespace ql {

using TensorIds = std::vector<TensorId>;

/// One diagnosis of one tensor.
struct Case {
    TensorId tensor;
    const Diagnosis* diagnosis;
};
using Cases = std::vector<Case>;

/// Each once, in their order.
TensorIds tensorsOf(const Cases& cases);
/// Sorts by one figure of their diagnoses, with NaN as 0. Equal ones keep their order.
void largestFirst(Cases& cases, double Diagnosis::* field);

/// One model of a report, and where its findings go.
class Inspection {
public:
    /// Without a `candidate`, it is the reference.
    Inspection(const Report& whole, std::optional<CandidateId> candidate, std::vector<Finding>& findings)
        : report(whole), info(candidate ? whole.candidates[*candidate] : whole.reference.value()),
          m_candidate(candidate), m_findings(findings),
          m_diagnosed(where([](const TensorRecord&, const Entry& own) { return !own.diagnoses.empty(); })) {}

    [[nodiscard]] std::optional<CandidateId> candidate() const { return m_candidate; }
    [[nodiscard]] const TensorRecord& record(TensorId tensor) const { return *report.tensors[tensor]; }
    [[nodiscard]] const Entry& entry(TensorId tensor) const {
        return m_candidate ? report.entryOf(tensor, *m_candidate) : record(tensor).reference;
    }
    /// `test` is called from several threads.
    [[nodiscard]] TensorIds where(const std::function<bool(const TensorRecord&, const Entry&)>& test) const;
    [[nodiscard]] Cases diagnosed(const std::function<bool(const Diagnosis&)>& test) const;
    [[nodiscard]] Cases diagnosed(Symptom symptom) const;
    [[nodiscard]] Cases diagnosed(Cause cause) const;
    [[nodiscard]] bool isGguf() const;
    /// Its errors are against an original.
    [[nodiscard]] bool hasOriginal() const { return m_candidate && report.reference && !report.isDifference(); }
    /// Of this model or of the reference, and at least as grave as `least`.
    [[nodiscard]] bool hasFinding(FindingCode code, Severity least = Severity::Info) const;
    /// The program that such a model is made for, by which findings judge it.
    [[nodiscard]] std::string_view loader() const { return isGguf() ? "llama.cpp" : "transformers"; }
    /// By the model's own names for them.
    [[nodiscard]] TensorIds tensorsNamed(std::span<const std::string> names) const;
    /// Its values are all zero, or have not been read.
    [[nodiscard]] bool mayBeAllZero(TensorId tensor) const;

    /// "a.weight", "a.weight and b.weight", or the first three "and 5 more tensors".
    [[nodiscard]] std::string named(const TensorIds& tensors) const;
    /// The first of `tensors` is the one to look at. There may be none. `seen` has no full stop.
    Finding& add(FindingCode code, Severity severity, TensorIds tensors, std::string_view seen,
                 std::string_view advice);

    const Report& report;
    const ModelInfo& info;

private:
    std::optional<CandidateId> m_candidate;
    std::vector<Finding>& m_findings;
    TensorIds m_diagnosed;
};

/// " (and 3 more tensors)" if `count` is 4; nothing if it is 1.
std::string andMore(size_t count, std::string_view noun);

/// The items of equal keys, with the groups in the order in which they first occur.
template <class Item, class KeyOf>
std::vector<std::vector<Item>> groupedBy(const std::vector<Item>& items, const KeyOf& keyOf) {
    std::vector<std::vector<Item>> groups;
    std::map<std::invoke_result_t<KeyOf, Item>, size_t> places;
    for (const Item& item : items) {
        const auto [place, isNew] = places.try_emplace(keyOf(item), groups.size());
        (isNew ? groups.emplace_back() : groups[place->second]).push_back(item);
    }
    return groups;
}

// The checks, by what they look at.
void findUnusable(Inspection& model);
void findMissingTensors(Inspection& model);
void findConfigFaults(Inspection& model);
void findFallbacks(Inspection& model);
void findDefects(Inspection& model);
void findDifferences(Inspection& model);
void findEarlierQuantization(Inspection& model);
void findZeroPointFaults(Inspection& model);
/// Takes the cases that it accounts for out of `damage`. Returns true if it found one.
bool findWrongReference(Inspection& model, Cases& damage);
void findDamage(Inspection& model, Cases damage);
void findWrongShapes(Inspection& model);
void findOutliers(Inspection& model);
void findAdapterFaults(Inspection& model);
void findOutputFaults(Inspection& model);

} // namespace ql
