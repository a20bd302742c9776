#include "engine/figures/layer_map.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/figures/heatmaps.h"
#include "engine/figures/type_legend.h"

#include <atomic>

namespace ql {
namespace {

StorageType typeOf(const DeclaredScheme& scheme) {
    return storageTypeOf(scheme.brief(), std::min(scheme.bits, DeclaredScheme::kUnquantizedBits), scheme.groupSize);
}

} // namespace

LayerMap::LayerMap(const std::vector<std::string_view>& names, bool isPartial)
    : m_names(names.begin(), names.end()), m_isPartial(isPartial) {
    Placer placer;
    for (const std::string_view name : names)
        placer.add(name);
    std::vector<NameParts> places(names.size());
    parallelRuns(names.size(), [&](size_t i) { places[i] = placer.placeOf(names[i]); });
    Subsystems subsystems;
    std::vector<Spot> spots;
    spots.reserve(places.size());
    for (const NameParts& place : places)
        spots.emplace_back(place, subsystems.of(place));
    m_sheets = layOutSheets(spots, isPartial);
}

Figure LayerMap::figure(Figure blank, const std::function<LayerLook(size_t)>& lookOf) const {
    TypeLegend legend;
    std::atomic<bool> hasLit = false;
    addSheetColumn(blank, m_sheets, "", [&](std::span<const TensorId> members) {
        GridCell cell{.state = m_isPartial ? CellState::Unknown : CellState::Absent,
                      .items = {members.begin(), members.end()}};
        if (members.empty())
            return cell;
        const LayerLook first = lookOf(members.front());
        bool isMixed = false;
        for (const size_t member : members) {
            const LayerLook look = lookOf(member);
            isMixed |= look.type != first.type;
            cell.isOverridden |= look.isMarked;
            cell.isTroubled |= look.isTroubled;
            cell.isLit |= look.isLit;
        }
        if (cell.isLit)
            hasLit = true;
        cell.state = CellState::Value;
        cell.tensorName = m_names[members.front()];
        cell.value = isMixed ? legend.mixed() : legend.add(first.type);
        return cell;
    });
    legend.applyTo(blank, "Type");
    for (Panel& panel : blank.panels)
        panel.dimsUnlit = hasLit;
    return blank;
}

LayerMap mapOf(const Overrides& overrides) {
    std::vector<std::string_view> names;
    for (const LayerOverride& layer : overrides.layers)
        names.emplace_back(layer.layer);
    return LayerMap(names, overrides.isPartial);
}

Figure overridesFigure(const LayerMap& map, const Overrides& overrides, const std::string& model,
                       const std::vector<bool>& isLit) {
    return map.figure(
        {.name = "overrides",
         .title = "Declared bits by block and layer",
         .subtitle = model,
         .placeholder = overrides.isPartial
                            ? "The config names no layer. Open it with its weights to see what its patterns match."
                            : "There are no linear layers.",
         .troubleName = "does not load as declared"},
        [&](size_t index) {
            const LayerOverride& layer = overrides.layers[index];
            return LayerLook{typeOf(layer.declared),
                             layer.isOverridden && !overrides.isPartial && overrides.dialect != Dialect::StoredTypes,
                             layer.contradictsStorage() || layer.troublesServers(), !isLit.empty() && isLit[index]};
        });
}

} // namespace ql
