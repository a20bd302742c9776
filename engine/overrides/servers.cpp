#include "engine/overrides/servers.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/scope.h"
#include "engine/overrides/server_view.h"

namespace ql {
namespace {

/// Servers have code and names of their own for these, so that a config does not tell what becomes of them.
bool isLeftToModelCode(std::string_view module) {
    const NameTables& tables = NameTables::builtIn();
    return tables.outsideGguf.matches(module) || tables.notLinear.matches(module) || tables.routers.matches(module);
}

/// The layers of each fused group, and each other layer by itself.
std::vector<std::vector<size_t>> groupsOf(const std::vector<LinearLayer>& layers) {
    std::vector<std::vector<size_t>> groups;
    std::unordered_map<std::string, size_t> placeOfGroup;
    for (size_t i = 0; i < layers.size(); ++i) {
        std::string name = fusedGroupOf(layers[i].name);
        const size_t place =
            name.empty() ? groups.size() : placeOfGroup.try_emplace(std::move(name), groups.size()).first->second;
        (place == groups.size() ? groups.emplace_back() : groups[place]).push_back(i);
    }
    return groups;
}

/// The groups of which the config alone decides how a server loads them.
std::vector<std::vector<size_t>> groupsToAudit(const ModelConfig& config, const std::vector<LinearLayer>& layers,
                                               const Overrides& overrides) {
    const std::vector<bool> isQuantizable = surelyQuantizable(config, layers);
    std::vector<std::vector<size_t>> groups = groupsOf(layers);
    std::erase_if(groups, [&](const std::vector<size_t>& group) {
        const LayerOverride& first = overrides.layers[group.front()];
        // A config without its model does not say whether this layer has partners.
        const bool isUnknown = overrides.isPartial && group.size() == 1 && fusionOf(first.layer) != nullptr;
        const bool isReadable = std::ranges::all_of(group, [&](size_t layer) { return layers[layer].isReadable; });
        return !first.fusedConflict.empty() || isUnknown || !isReadable || isLeftToModelCode(first.layer) ||
               std::ranges::none_of(group, [&](size_t layer) { return isQuantizable[layer]; });
    });
    return groups;
}

ServedModule moduleOf(const std::vector<size_t>& group, const ServerView& view, Server server) {
    using enum ServedModule::Kind;
    const std::string& first = view.layers[group.front()].name;
    const DeclaredScheme& declared = view.overrides.layers[group.front()].declared;
    ServedModule module{.kind = lastWordOf(first) == "lm_head" ? Head : Single,
                        .name = first,
                        .quantized = declared.isQuantized() ? declared : view.overrides.defaults};
    if (const std::string_view experts = expertsOf(first); !experts.empty()) {
        module.kind = Experts;
        module.name = experts;
    } else if (group.size() > 1) {
        module.kind = Fused;
        module.name = siblingOf(first, fusionOf(first)->names.at(static_cast<size_t>(server)));
    }
    for (const size_t layer : group)
        module.members.push_back(&view.layers[layer]);
    return module;
}

struct LayerReading {
    size_t layer = 0;
    ServerReading reading;
};

std::vector<LayerReading> differences(const std::vector<std::vector<size_t>>& groups, const ServerView& view,
                                      Server server, const ModuleReader& read) {
    std::vector<LayerReading> found;
    try {
        for (const std::vector<size_t>& group : groups) {
            const ModuleScheme scheme = read(moduleOf(group, view, server));
            for (const size_t layer : group) {
                if (!scheme || !scheme->loadsLike(view.overrides.layers[layer].declared))
                    found.push_back({layer, {server, scheme}});
            }
        }
    } catch (const Error&) {
        return {}; // a pattern ran away on the server's names, so its answer is unknown
    }
    return found;
}

} // namespace

void auditForServers(const ModelConfig& config, const Modules& modules, Overrides& overrides) {
    // vLLM loads neither MLX's models nor bitsandbytes'.
    if (overrides.dialect == Dialect::Mlx || overrides.dialect == Dialect::SkipModules)
        return;
    findFusedConflicts(overrides.layers);
    const ServerView view{config, modules.linear, overrides};
    const bool hasRunaways = std::ranges::any_of(overrides.rules, &Rule::ranAway);
    const auto groups = groupsToAudit(config, modules.linear, overrides);
    for (const Server server : {Server::Vllm, Server::Sglang}) {
        const bool isVllm = server == Server::Vllm;
        if (std::optional<Refusal> refusal = isVllm ? vllmRefusal(view) : sglangRefusal(view)) {
            refusal->server = server;
            overrides.refusals.push_back(*refusal);
        } else if (const ModuleReader read = isVllm ? vllmReader(view) : sglangReader(view); read && !hasRunaways) {
            for (LayerReading& found : differences(groups, view, server, read))
                overrides.layers[found.layer].readings.push_back(std::move(found.reading));
        }
    }
}

} // namespace ql
