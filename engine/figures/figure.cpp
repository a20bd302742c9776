#include "engine/figures/figure.h"

#include "engine/core/text.h"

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

std::string subtitleOf(const Report& report, std::span<const size_t> candidates) {
    std::vector<std::string> labels;
    for (const size_t candidate : candidates)
        labels.push_back(report.candidates[candidate].label);
    std::string names = join(labels, labels.size() == 2 ? " and " : ", ");
    if (!report.reference)
        return names;
    return concat(report.isDifference() ? "Difference of " : "", names, report.isDifference() ? " from " : " against ",
                  report.reference->label, report.isDifference() ? ", which is quantized too" : "");
}

} // namespace ql
