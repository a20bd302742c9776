#include "engine/figures/figure.h"

#include "engine/core/text.h"
#include "engine/report/coverage.h"

#include <cmath>

namespace ql {

void RangeFinder::add(double value) {
    if (std::isfinite(value) && (!m_isLog || value > 0))
        m_range = m_range ? Range{std::min(m_range->low, value), std::max(m_range->high, value)} : Range{value, value};
}

Range RangeFinder::range(double margin) const {
    auto [low, high] = m_range.value_or(Range{1, 1});
    if (m_isLog) {
        const double factor = high / low < 1.001 ? 1.2 : std::pow(high / low, margin);
        return {low / factor, high * factor};
    }
    const double magnitude = std::max(std::abs(low), std::abs(high));
    const double pad = high - low > 1e-9 * magnitude ? margin * (high - low) : magnitude > 0 ? 0.1 * magnitude : 1;
    return {low - pad, high + pad};
}

std::string_view cellStateName(CellState state) {
    constexpr std::array kNames{
        "value",           "exact", "absent", "unknown", "no data", "not computed yet", "in one model only",
        "NaN or infinity", "failed"};
    return kNames.at(static_cast<size_t>(state));
}

int Figure::columnCount() const {
    return panels.empty() ? 0 : std::ranges::max_element(panels, {}, &Panel::column)->column + 1;
}

std::string namesOf(const Report& report, std::span<const CandidateId> candidates) {
    constexpr size_t kMostNamed = 3;
    std::vector<std::string> labels;
    for (const CandidateId candidate : candidates)
        labels.push_back(report.candidates[candidate].label);
    std::string names = labels.size() > kMostNamed ? counted(labels.size(), "quantization")
                                                   : join(labels, labels.size() == 2 ? " and " : ", ");
    if (report.isDifference())
        names = concat("Difference of ", names, " from ", report.reference->label, ", which is quantized too");
    else if (report.reference)
        names += " against " + report.reference->label;
    return names;
}

std::string subtitleOf(const Report& report, std::span<const CandidateId> candidates) {
    const std::string names = namesOf(report, candidates);
    const std::string coverage = describeCoverage(report);
    return coverage.empty() ? names : concat(names, ". ", coverage);
}

} // namespace ql
