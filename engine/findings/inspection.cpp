#include "engine/findings/inspection.h"

#include "engine/containers/stored_tensor.h"

#include <cmath>
#include <set>
#include <unordered_set>

namespace ql {

TensorIds Inspection::where(const std::function<bool(const TensorRecord&, const Entry&)>& test) const {
    return report.tensorsWhere([&](TensorId tensor) { return test(record(tensor), entry(tensor)); });
}

TensorIds tensorsOf(const Cases& cases) {
    TensorIds tensors;
    std::set<TensorId> seen;
    for (const Case& own : cases) {
        if (seen.insert(own.tensor).second)
            tensors.push_back(own.tensor);
    }
    return tensors;
}

void largestFirst(Cases& cases, double Diagnosis::* field) {
    std::ranges::stable_sort(cases, std::greater<>(), [field](const Case& own) {
        return std::isnan(own.diagnosis->*field) ? 0 : own.diagnosis->*field;
    });
}

Cases Inspection::diagnosed(const std::function<bool(const Diagnosis&)>& test) const {
    Cases found;
    for (const TensorId tensor : m_diagnosed) {
        for (const Diagnosis& diagnosis : entry(tensor).diagnoses) {
            if (test(diagnosis))
                found.push_back({tensor, &diagnosis});
        }
    }
    return found;
}

Cases Inspection::diagnosed(Symptom symptom) const {
    return diagnosed([symptom](const Diagnosis& diagnosis) { return diagnosis.symptom == symptom; });
}

Cases Inspection::diagnosed(Cause cause) const {
    return diagnosed([cause](const Diagnosis& diagnosis) { return diagnosis.cause == cause; });
}

bool Inspection::isGguf() const {
    return valueOf(info.metadata, "general.architecture").has_value();
}

bool Inspection::hasFinding(FindingCode code, Severity least) const {
    return std::ranges::any_of(m_findings, [&](const Finding& finding) {
        return finding.code == code && finding.severity <= least &&
               (!finding.candidate || finding.candidate == m_candidate);
    });
}

TensorIds Inspection::tensorsNamed(std::span<const std::string> names) const {
    const std::unordered_set<std::string_view> wanted(names.begin(), names.end());
    if (wanted.empty())
        return {};
    return where([&](const TensorRecord& record, const Entry& own) {
        return own.storage && !own.isTied() && wanted.contains(record.nameIn(own));
    });
}

bool Inspection::mayBeAllZero(TensorId tensor) const {
    const Entry& own = entry(tensor);
    return own.basis != Basis::Weights || std::ranges::contains(own.diagnoses, Symptom::AllZero, &Diagnosis::symptom) ||
           (own.sums && own.sums->candidateSquared == 0);
}

std::string Inspection::named(const TensorIds& tensors) const {
    constexpr size_t kMostNamed = 3;
    std::vector<std::string> names;
    for (size_t i = 0; i < std::min(tensors.size(), kMostNamed); ++i)
        names.push_back(record(tensors[i]).name);
    if (tensors.size() > kMostNamed)
        names.push_back(counted(tensors.size() - kMostNamed, "more tensor"));
    const std::string last = names.at(names.size() - 1);
    names.pop_back();
    return names.empty() ? last : concat(join(names, ", "), " and ", last);
}

Finding& Inspection::add(FindingCode code, Severity severity, TensorIds tensors, std::string_view seen,
                         std::string_view advice) {
    std::string first = tensors.empty() ? "" : record(tensors.front()).name;
    return m_findings.emplace_back(Finding{.code = code,
                                           .severity = severity,
                                           .candidate = m_candidate,
                                           .tensor = std::move(first),
                                           .seen = concat(seen, "."),
                                           .advice = std::string(advice),
                                           .tensors = std::move(tensors)});
}

std::string andMore(size_t count, std::string_view noun) {
    return count > 1 ? concat(" (and ", counted(count - 1, noun), ")") : "";
}

} // namespace ql
