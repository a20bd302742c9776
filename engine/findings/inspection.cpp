#include "engine/findings/inspection.h"

#include "engine/containers/stored_tensor.h"

namespace ql {

TensorIds Inspection::where(const std::function<bool(const TensorRecord&, const Entry&)>& test) const {
    return report.tensorsWhere([&](TensorId tensor) { return test(record(tensor), entry(tensor)); });
}

TensorIds Inspection::diagnosed(Cause cause) const {
    TensorIds found = m_diagnosed;
    std::erase_if(found, [&](TensorId tensor) { return entry(tensor).diagnosis->cause != cause; });
    return found;
}

bool Inspection::isGguf() const {
    return valueOf(info.metadata, "general.architecture").has_value();
}

bool Inspection::hasFinding(FindingCode code) const {
    return std::ranges::any_of(m_findings, [&](const Finding& finding) {
        return finding.code == code && (!finding.candidate || finding.candidate == m_candidate);
    });
}

std::string Inspection::named(const TensorIds& tensors) const {
    return concat(record(tensors.at(0)).name,
                  tensors.size() > 1 ? " and " + counted(tensors.size() - 1, "more tensor") : "");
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
