// vLLM's inc/config_parser.py and utils/gptq_utils.py, and SGLang's auto_round.py.

#include "engine/overrides/servers.h"

#include "engine/core/text.h"
#include "engine/overrides/dialects.h"

#include <nlohmann/json.hpp>

#include <map>

namespace ql {
namespace {

/// What one server gives each layer.
class Reading {
public:
    Reading(const Overrides& overrides, const std::vector<bool>& inScope)
        : m_overrides(overrides), m_inScope(inScope), m_schemes(inScope.size()) {}

    void give(size_t layer, const DeclaredScheme& scheme) {
        if (!m_schemes[layer])
            m_schemes[layer] = scheme;
    }

    void giveMatches(const Pattern& pattern, const DeclaredScheme& scheme, bool onlyInScope) {
        try {
            for (const size_t layer : pattern.select(
                     m_schemes.size(), [&](size_t i) -> std::string_view { return m_overrides.layers[i].layer; })) {
                if (!onlyInScope || m_inScope[layer])
                    give(layer, scheme);
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): servers skip it too, and its rule says why
        }
    }

    /// Empty if it is what the layer's own loader gives it.
    [[nodiscard]] std::string differenceAt(size_t layer) const {
        const DeclaredScheme scheme =
            m_schemes[layer].value_or(m_inScope[layer] ? m_overrides.defaults : DeclaredScheme());
        return scheme.loadsLike(m_overrides.layers[layer].declared) ? "" : scheme.text();
    }

private:
    const Overrides& m_overrides;
    const std::vector<bool>& m_inScope;
    std::vector<std::optional<DeclaredScheme>> m_schemes;
};

void auditExtraConfig(const ModelConfig& config, const std::vector<bool>& inScope, Overrides& overrides) {
    const Json& entries = config.setting("extra_config");
    Reading vllm(overrides, inScope);
    Reading sglang(overrides, inScope);
    for (size_t i = 0; i < overrides.layers.size(); ++i) {
        const LayerOverride& layer = overrides.layers[i];
        if (!entries.contains(layer.layer))
            continue;
        sglang.give(i, layer.declared);
        // vLLM knows a fused layer under another name, and then inherits as the others do.
        const bool lacksBits = !member(entries, layer.layer).contains("bits") && fusedGroupOf(layer.layer).empty();
        vllm.give(i, lacksBits ? DeclaredScheme() : layer.declared);
    }
    for (const Rule& rule : overrides.rules) {
        if (rule.ranAway || rule.key.find_first_of(R"(*+?^$()[]{}|\)") == std::string::npos)
            continue;
        const DeclaredScheme scheme = withSettings(overrides.defaults, member(entries, rule.key));
        vllm.giveMatches(Pattern(rule.key), scheme, false);
        sglang.giveMatches(Pattern(rule.key, Pattern::Anchor::Whole), scheme, false);
    }
    for (size_t i = 0; i < overrides.layers.size(); ++i) {
        LayerOverride& layer = overrides.layers[i];
        const bool isQuantizedHead = lastWordOf(layer.layer) == "lm_head" && layer.declared.isQuantized();
        layer.inVllm = isQuantizedHead ? "a quantized head fails to load" : vllm.differenceAt(i);
        layer.inSglang = sglang.differenceAt(i);
    }
    if (config.word("packing_format") == "auto_round" && overrides.defaults.dataType == "int")
        overrides.warnings.emplace_back("vLLM and SGLang refuse the packing format auto_round; they load "
                                        "auto_round:auto_gptq and auto_round:auto_awq");
}

/// vLLM keeps the order of the file, where GPTQModel puts exclusions first.
void auditDynamic(const ModelConfig& config, const std::vector<bool>& inScope, Overrides& overrides) {
    Reading vllm(overrides, inScope);
    for (const Rule& rule : overrides.rules) {
        if (rule.ranAway)
            continue;
        const std::string& key = rule.key;
        const bool excludes = key.starts_with("-:");
        vllm.giveMatches(Pattern(key.substr(excludes || key.starts_with("+:") ? 2 : 0), Pattern::Anchor::AtStart),
                         excludes ? DeclaredScheme()
                                  : withSettings(overrides.defaults, member(config.setting("dynamic"), key)),
                         true);
    }
    for (size_t i = 0; i < overrides.layers.size(); ++i)
        overrides.layers[i].inVllm = vllm.differenceAt(i);
}

void findFusedConflicts(Overrides& overrides) {
    if (std::ranges::all_of(overrides.layers, [&](const LayerOverride& layer) {
            return layer.declared == overrides.layers.front().declared;
        }))
        return;
    std::map<std::string, std::vector<LayerOverride*>> groups;
    for (LayerOverride& layer : overrides.layers) {
        if (std::string group = fusedGroupOf(layer.layer); !group.empty())
            groups[std::move(group)].push_back(&layer);
    }
    for (const auto& [group, members] : groups) {
        const LayerOverride& first = *members.front();
        const auto odd = std::ranges::find_if(
            members, [&](const LayerOverride* other) { return !other->declared.loadsLike(first.declared); });
        if (odd == members.end())
            continue;
        const size_t parent = group.find('|') + 1;
        const bool isBrief = first.declared.brief() != (*odd)->declared.brief();
        const auto describe = [&](const LayerOverride& layer) {
            return concat(layer.layer.substr(parent), " is ", isBrief ? layer.declared.brief() : layer.declared.text());
        };
        const std::string conflict = concat(describe(first), ", but ", describe(**odd));
        for (LayerOverride* layer : members)
            layer->fusedConflict = conflict;
    }
}

} // namespace

std::string fusedGroupOf(std::string_view layer) {
    static const std::map<std::string_view, std::string_view> groups{
        {"q_proj", "qkv"},        {"k_proj", "qkv"},      {"v_proj", "qkv"},
        {"gate_proj", "gate_up"}, {"up_proj", "gate_up"}, {"in_proj_qkv", "qkvz"},
        {"in_proj_z", "qkvz"},    {"in_proj_b", "ba"},    {"in_proj_a", "ba"}};
    if (const size_t at = layer.find(".experts."); at != std::string_view::npos)
        return concat(layer.substr(0, at), "|experts");
    const auto found = groups.find(lastWordOf(layer));
    return found == groups.end() || !contains(layer, ".")
               ? ""
               : concat(layer.substr(0, layer.rfind('.')), "|", found->second);
}

void auditForServers(const ModelConfig& config, const std::vector<bool>& inScope, Overrides& overrides) {
    if (overrides.dialect == Dialect::ExtraConfig)
        auditExtraConfig(config, inScope, overrides);
    else if (overrides.dialect == Dialect::Dynamic)
        auditDynamic(config, inScope, overrides);
    if (overrides.dialect != Dialect::Mlx) // MLX's models are not for these servers
        findFusedConflicts(overrides);
}

} // namespace ql
