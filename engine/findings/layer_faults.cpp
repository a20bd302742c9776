#include "engine/findings/layer_faults.h"

#include <set>

namespace ql {

Layers layersWhere(const Inspection& model, const std::function<bool(const LayerOverride&)>& test) {
    Layers layers;
    for (const LayerOverride& layer : model.info.overrides->layers) {
        if (test(layer))
            layers.push_back(&layer);
    }
    return layers;
}

TensorIds tensorsOf(const Inspection& model, const Layers& layers) {
    std::set<std::string_view> names;
    for (const LayerOverride* layer : layers)
        names.insert(layer->layer);
    return model.where([&](const TensorRecord& record, const Entry& entry) {
        return names.contains(withoutSuffix(record.nameIn(entry), ".weight"));
    });
}

std::string named(const Layers& layers) {
    return concat(layers.front()->layer, layers.size() > 1 ? " and " + counted(layers.size() - 1, "more layer") : "");
}

} // namespace ql
