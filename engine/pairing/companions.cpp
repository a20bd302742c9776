#include "engine/pairing/companions.h"

#include "engine/containers/model_config.h"
#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/fusion.h"

#include <set>
#include <unordered_map>

namespace ql {
namespace {

const StoredTensor* partEndingIn(const Weight& weight, std::string_view suffix) {
    const auto found =
        std::ranges::find_if(weight.parts, [&](const StoredTensor* part) { return part->name.ends_with(suffix); });
    return found == weight.parts.end() ? nullptr : *found;
}

/// A tensor that layers need if their config says so. Each format has its own name for an input scale.
struct Companion {
    std::string_view suffix;
    std::function<bool(const DeclaredScheme&)> isNeededBy;
};

std::vector<Companion> companionsFor(const ModelConfig& config) {
    const auto isAsymmetric = [](const DeclaredScheme& scheme) { return scheme.symmetric == false; };
    std::vector<Companion> companions{{"input_scale", &DeclaredScheme::hasInputScale},
                                      {"input_global_scale", &DeclaredScheme::hasInputScale},
                                      {"activation_scale", &DeclaredScheme::hasInputScale},
                                      {"weight_zero_point", isAsymmetric}};
    if (flagOf(config.setting("desc_act")).value_or(false))
        companions.push_back({"g_idx", [](const DeclaredScheme& scheme) { return scheme.groupSize > 0; }});
    return companions;
}

} // namespace

void findMissingCompanions(const ModelConfig& config, std::span<Weight* const> weights,
                           std::span<LayerOverride> layers) {
    for (const Companion& companion : companionsFor(config)) {
        std::vector<size_t> lacking;
        std::set<std::string_view> formatsWithIt;
        for (size_t i = 0; i < layers.size(); ++i) {
            if (weights[i]->problem || !weights[i]->scheme.quantized || !companion.isNeededBy(layers[i].declared))
                continue;
            if (partEndingIn(*weights[i], companion.suffix) != nullptr)
                formatsWithIt.insert(weights[i]->scheme.family);
            else
                lacking.push_back(i);
        }
        for (const size_t i : lacking) {
            // An embedding has no inputs to scale or to reorder.
            if (formatsWithIt.contains(weights[i]->scheme.family) &&
                !NameTables::builtIn().notLinear.matches(layers[i].layer))
                layers[i].missingCompanions.emplace_back(companion.suffix);
        }
    }
}

const StoredTensor* globalScaleOf(const Weight& weight) {
    const StoredTensor* scale = partEndingIn(weight, ".weight_scale_2");
    return scale != nullptr ? scale : partEndingIn(weight, ".weight_global_scale");
}

void linkGlobalScales(std::span<Weight* const> weights, std::span<const LayerOverride> layers) {
    // Each expert has global scales of its own, which its gate and up share.
    std::unordered_map<std::string, const StoredTensor*> firstOfGroup;
    for (size_t i = 0; i < layers.size(); ++i) {
        const StoredTensor* scale = weights[i]->problem ? nullptr : globalScaleOf(*weights[i]);
        const Fusion* fusion = scale == nullptr ? nullptr : fusionOf(layers[i].layer);
        if (fusion == nullptr)
            continue;
        const auto [first, isNew] = firstOfGroup.try_emplace(siblingOf(layers[i].layer, fusion->names.front()), scale);
        if (!isNew)
            weights[i]->fusedGlobalScale = first->second;
    }
}

} // namespace ql
