#include "engine/overrides/fusion.h"

#include "engine/core/text.h"

#include <algorithm>
#include <map>

namespace ql {
namespace {

std::string_view parentOf(std::string_view layer) {
    return layer.substr(0, layer.rfind('.'));
}

} // namespace

std::span<const Fusion> fusions() {
    // vLLM also lists the sparse attention indexer's wk and weights_proj, but it loads each by itself, and published
    // FP8 models store them in different types.
    static const std::vector<Fusion> all{
        {{"qkv_proj", "qkv_proj"}, {"q_proj", "k_proj", "v_proj"}},
        {{"qkv_proj", "qkv_proj"}, {"query", "key", "value"}, "self"},
        {{"gate_up_proj", "gate_up_proj"}, {"gate_proj", "up_proj"}},
        {{"gate_up_proj", "gate_up_proj"}, {"w1", "w3"}},
        {{"in_proj_qkvz", "in_proj_qkvz"}, {"in_proj_qkv", "in_proj_z"}},
        {{"in_proj_ba", "in_proj_ba"}, {"in_proj_b", "in_proj_a"}},
        {{"fused_qkv_a_proj", "fused_qkv_a_proj_with_mqa"}, {"q_a_proj", "kv_a_proj_with_mqa"}},
        {{"fused_wkv_wgate", "wkv_gate"}, {"wkv", "wgate"}, "compressor"},
        {{"fused_wqa_wkv", "wqkv_a"}, {"wq_a", "wkv"}},
    };
    return all;
}

const Fusion* fusionOf(std::string_view layer) {
    if (!contains(layer, "."))
        return nullptr;
    const std::string_view word = lastWordOf(layer);
    for (const Fusion& fusion : fusions()) {
        if (std::ranges::contains(fusion.members, word) &&
            (fusion.parent.empty() || fusion.parent == lastWordOf(parentOf(layer))))
            return &fusion;
    }
    return nullptr;
}

std::string siblingOf(std::string_view layer, std::string_view word) {
    return concat(parentOf(layer), ".", word);
}

std::string_view expertsOf(std::string_view layer) {
    constexpr std::string_view kExperts = ".experts.";
    const size_t at = layer.find(kExperts);
    return at == std::string_view::npos ? "" : layer.substr(0, at + kExperts.size() - 1);
}

std::string fusedGroupOf(std::string_view layer) {
    if (const std::string_view experts = expertsOf(layer); !experts.empty())
        return std::string(experts);
    const Fusion* fusion = fusionOf(layer);
    return fusion == nullptr ? "" : siblingOf(layer, fusion->names.front());
}

void findFusedConflicts(std::vector<LayerOverride>& layers) {
    if (std::ranges::all_of(layers,
                            [&](const LayerOverride& layer) { return layer.declared == layers.front().declared; }))
        return;
    std::map<std::string, std::vector<LayerOverride*>> groups;
    for (LayerOverride& layer : layers) {
        if (std::string group = fusedGroupOf(layer.layer); !group.empty())
            groups[std::move(group)].push_back(&layer);
    }
    for (const auto& [group, members] : groups) {
        const LayerOverride& first = *members.front();
        const auto odd = std::ranges::find_if(
            members, [&](const LayerOverride* other) { return !other->declared.loadsLike(first.declared); });
        if (odd == members.end())
            continue;
        const size_t sharedLength = parentOf(group).size() + 1;
        const bool isBrief = first.declared.brief() != (*odd)->declared.brief();
        const auto describe = [&](const LayerOverride& layer) {
            return concat(layer.layer.substr(sharedLength), " is ",
                          isBrief ? layer.declared.brief() : layer.declared.text());
        };
        const std::string conflict = concat(describe(first), ", but ", describe(**odd));
        for (LayerOverride* layer : members)
            layer->fusedConflict = conflict;
    }
}

} // namespace ql
