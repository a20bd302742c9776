#include "engine/findings/inspection.h"

#include "engine/containers/stored_tensor.h"
#include "engine/core/threads.h"

#include <unordered_map>

namespace ql {

TensorIds Inspection::where(const std::function<bool(const TensorRecord&, const Entry&)>& test) const {
    return indicesWhere(report.tensors.size(), [&](TensorId tensor) { return test(record(tensor), entry(tensor)); });
}

TensorIds Inspection::diagnosed(Cause cause) const {
    TensorIds found = m_diagnosed;
    std::erase_if(found, [&](TensorId tensor) { return entry(tensor).diagnosis->cause != cause; });
    return found;
}

bool Inspection::isGguf() const {
    return valueOf(info.metadata, "general.architecture").has_value();
}

bool Inspection::hasFinding(std::string_view code) const {
    return std::ranges::any_of(m_findings, [&](const Finding& finding) {
        return finding.code == code && (!finding.candidate || finding.candidate == m_candidate);
    });
}

std::string Inspection::named(const TensorIds& tensors) const {
    return concat(record(tensors.at(0)).name,
                  tensors.size() > 1 ? " and " + counted(tensors.size() - 1, "more tensor") : "");
}

Finding& Inspection::add(std::string code, Severity severity, TensorIds tensors, std::string message) {
    std::string first = tensors.empty() ? "" : record(tensors.front()).name;
    return m_findings.emplace_back(
        Finding{std::move(code), severity, m_candidate, std::move(first), std::move(message), std::move(tensors)});
}

std::vector<TensorIds> groupedBy(const TensorIds& tensors, const std::function<std::string(TensorId)>& keyOf) {
    std::vector<TensorIds> groups;
    std::unordered_map<std::string, size_t> places;
    for (const TensorId tensor : tensors) {
        const auto [place, isNew] = places.try_emplace(keyOf(tensor), groups.size());
        (isNew ? groups.emplace_back() : groups[place->second]).push_back(tensor);
    }
    return groups;
}

} // namespace ql
