#pragma once

#include "engine/figures/figure.h"
#include "engine/figures/sheets.h"
#include "engine/overrides/overrides.h"

#include <functional>
#include <set>

namespace ql {

/// How one layer looks on a LayerMap.
struct LayerLook {
    int bits = 0; ///< written into the cell; orders the key
    std::string type;
    bool isMarked = false;
    bool isTroubled = false;
    bool isLit = false;
};

/// Types with their bits. Maps that are given the same ones agree in their colours.
using SharedTypes = std::set<std::pair<int, std::string>>;

/// Layers by block and kind, coloured by their type. The layout is made once, from their names.
class LayerMap {
public:
    LayerMap() = default;
    /// With `isPartial`, places that no name fills are unknown, not absent.
    explicit LayerMap(const std::vector<std::string_view>& names, bool isPartial = false);

    /// The items of its cells are indices into the names.
    [[nodiscard]] Figure figure(Figure blank, const std::function<LayerLook(size_t)>& lookOf,
                                const SharedTypes& shared = {}) const;

private:
    std::vector<std::string> m_names;
    std::vector<Sheet> m_sheets;
    bool m_isPartial = false;
};

LayerMap mapOf(const Overrides& overrides);
SharedTypes declaredTypes(const Overrides& overrides);
/// The declared scheme of each layer. `isLit` has a flag for each, or is empty.
Figure overridesFigure(const LayerMap& map, const Overrides& overrides, const std::string& model,
                       const std::vector<bool>& isLit = {}, const SharedTypes& shared = {});

} // namespace ql
