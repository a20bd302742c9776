#include "engine/figures/categories.h"

namespace ql {
namespace {

constexpr int kPlainRank = 1000;

} // namespace

double Categories::add(const std::string& type, int bits, bool isQuantized) {
    const std::scoped_lock lock(m_mutex);
    return static_cast<double>(
        m_found.try_emplace({bits + (isQuantized ? 0 : kPlainRank), type}, m_found.size()).first->second);
}

double Categories::mixed() {
    return add("mixed", kPlainRank - 1, true);
}

void Categories::applyTo(Figure& figure, const std::string& title) const {
    ColorScale& scale = figure.scale.emplace(ColorScale{.kind = ColorScale::Kind::Categories, .title = title});
    std::vector<double> categoryOfDiscovery(m_found.size());
    for (const auto& [type, discovery] : m_found) {
        categoryOfDiscovery[discovery] = static_cast<double>(scale.categories.size());
        scale.categories.push_back(type.second);
        scale.coloredCategories += type.first < kPlainRank ? 1 : 0;
    }
    for (Panel& panel : figure.panels) {
        for (GridCell& cell : panel.grid)
            cell.value = cell.state == CellState::Value ? categoryOfDiscovery[static_cast<size_t>(cell.value)] : 0;
    }
}

} // namespace ql
