#pragma once

#include "engine/core/text.h"
#include "engine/report/report.h"

#include <functional>
#include <map>
#include <span>

namespace ql {

using TensorIds = std::vector<TensorId>;

/// One model of a report, and where its findings go.
class Inspection {
public:
    /// Without a `candidate`, it is the reference.
    Inspection(const Report& whole, std::optional<CandidateId> candidate, std::vector<Finding>& findings)
        : report(whole), info(candidate ? whole.candidates[*candidate] : whole.reference.value()),
          m_candidate(candidate), m_findings(findings),
          m_diagnosed(where([](const TensorRecord&, const Entry& own) { return static_cast<bool>(own.diagnosis); })) {}

    [[nodiscard]] const TensorRecord& record(TensorId tensor) const { return *report.tensors[tensor]; }
    [[nodiscard]] const Entry& entry(TensorId tensor) const {
        return m_candidate ? report.entryOf(tensor, *m_candidate) : record(tensor).reference;
    }
    /// `test` is called from several threads.
    [[nodiscard]] TensorIds where(const std::function<bool(const TensorRecord&, const Entry&)>& test) const;
    [[nodiscard]] TensorIds diagnosed(Cause cause) const;
    [[nodiscard]] bool isGguf() const;
    /// Its errors are against an original.
    [[nodiscard]] bool hasOriginal() const { return m_candidate && report.reference && !report.isDifference(); }
    /// Of this model, or of the reference.
    [[nodiscard]] bool hasFinding(FindingCode code) const;

    /// "a.weight", or "a.weight and 3 more tensors".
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

inline bool hasDoubtfulWeights(const Entry& entry) {
    return entry.hasProblem(Problem::Kind::DoubtfulWeights);
}

/// " (and 3 more tensors)" if `count` is 4; nothing if it is 1.
std::string andMore(size_t count, std::string_view noun);

/// The tensors of equal keys, with the groups in the order in which they first occur.
template <class KeyOf>
std::vector<TensorIds> groupedBy(const TensorIds& tensors, const KeyOf& keyOf) {
    std::vector<TensorIds> groups;
    std::map<std::invoke_result_t<KeyOf, TensorId>, size_t> places;
    for (const TensorId tensor : tensors) {
        const auto [place, isNew] = places.try_emplace(keyOf(tensor), groups.size());
        (isNew ? groups.emplace_back() : groups[place->second]).push_back(tensor);
    }
    return groups;
}

// The checks, by what they look at.
void findDamage(Inspection& model);
void findMissingTensors(Inspection& model);
void findConfigFaults(Inspection& model);
void findEarlierQuantization(Inspection& model);
void findZeroPointFaults(Inspection& model);
bool findWrongReference(Inspection& model);
void findErrors(Inspection& model);
void findAdapterFaults(Inspection& model);

} // namespace ql
