#include "engine/figures/type_legend.h"

#include "engine/containers/block_types.h"

#include <bit>

namespace ql {
namespace {

/// The 4 of Q4_1, which with its scales takes 5 bits.
int nominalBitsOf(const BlockType& type) {
    return type.name[type.name.find_first_of("12345678")] - '0';
}

} // namespace

StorageType storageTypeOf(std::string name, int bits, std::optional<int64_t> groupSize) {
    if (const auto* block = std::ranges::find(kBlockTypes, name, &BlockType::name); block != kBlockTypes.end()) {
        const auto earlier = std::ranges::count(kBlockTypes.begin(), block, nominalBitsOf(*block), nominalBitsOf);
        return {nominalBitsOf(*block), static_cast<int>(earlier), std::move(name)};
    }
    // Groups of 128 have shade 1, of 64 shade 2, and so on.
    constexpr int kBitsOf256 = 9;
    const bool isGrouped = groupSize > 0 && bits < DeclaredScheme::kUnquantizedBits;
    const int shade = isGrouped ? kBitsOf256 - std::bit_width(static_cast<uint64_t>(groupSize.value_or(0))) : 0;
    return {bits, std::max(shade, 0), std::move(name)};
}

double TypeLegend::add(const StorageType& type) {
    const std::scoped_lock lock(m_mutex);
    return static_cast<double>(m_orderOfDiscovery.try_emplace(type, m_orderOfDiscovery.size()).first->second);
}

void TypeLegend::applyTo(Figure& figure, const std::string& title) const {
    ColorScale& scale = figure.scale.emplace(ColorScale{.kind = ColorScale::Kind::Types, .title = title});
    std::vector<double> indexOfDiscovery(m_orderOfDiscovery.size());
    for (const auto& [type, discovery] : m_orderOfDiscovery) {
        indexOfDiscovery[discovery] = static_cast<double>(scale.types.size());
        scale.types.push_back(type);
    }
    for (Panel& panel : figure.panels) {
        for (GridCell& cell : panel.grid)
            cell.value = cell.state == CellState::Value ? indexOfDiscovery[static_cast<size_t>(cell.value)] : 0;
    }
}

} // namespace ql
