#pragma once

#include "engine/figures/figure.h"
#include "engine/figures/sheets.h"
#include "engine/overrides/overrides.h"

#include <functional>

namespace ql {

/// How one layer looks on a LayerMap.
struct LayerLook {
    StorageType type;
    bool isMarked = false;
    bool isTroubled = false;
    bool isLit = false;
};

/// Layers by block and kind, coloured by their type. The layout is made once, from their names.
class LayerMap {
public:
    LayerMap() = default;
    /// With `isPartial`, places that no name fills are unknown, not absent.
    explicit LayerMap(const std::vector<std::string_view>& names, bool isPartial = false);

    /// The items of its cells are indices into the names.
    [[nodiscard]] Figure figure(Figure blank, const std::function<LayerLook(size_t)>& lookOf) const;

private:
    std::vector<std::string> m_names;
    std::vector<Sheet> m_sheets;
    bool m_isPartial = false;
};

LayerMap mapOf(const Overrides& overrides);

/// The declared scheme of each layer. `isLit` has a flag for each, or is empty.
Figure overridesFigure(const LayerMap& map, const Overrides& overrides, const std::string& model,
                       const std::vector<bool>& isLit = {});

} // namespace ql
