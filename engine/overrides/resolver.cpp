#include "engine/overrides/resolver.h"

#include "engine/core/name_parts.h"
#include "engine/core/pattern.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <numeric>
#include <set>
#include <unordered_map>

namespace ql {
namespace {

constexpr std::string_view kExclude = "-:";
constexpr std::string_view kInclude = "+:";

bool isAutoRound(const ModelConfig& config) {
    return config.method() == "auto-round";
}

/// `entry` laid over `base`. Entries never merge with each other, only with the defaults.
DeclaredScheme withSettings(DeclaredScheme base, const Json& entry) {
    if (entry.contains("bits"))
        base.bits = static_cast<int>(
            std::clamp<int64_t>(integerOf(entry["bits"]).value_or(DeclaredScheme::kUnquantizedBits), 0, 64));
    if (entry.contains("group_size"))
        base.groupSize = integerOf(entry["group_size"]);
    if (entry.contains("sym"))
        base.symmetric = flagOf(entry["sym"]);
    base.dataType = textOf(member(entry, "data_type")).value_or(base.dataType);
    return base;
}

std::string settingsText(const Json& entry) {
    std::vector<std::string> settings;
    for (auto item = entry.begin(); entry.is_object() && item != entry.end(); ++item) {
        if (!item->is_null() &&
            (!item.key().starts_with("act_") || integerOf(member(entry, "act_bits")).value_or(16) < 16))
            settings.push_back(concat(item.key(), " ", displayText(*item)));
    }
    return join(settings, ", ");
}

/// The part of resolving that the dialects share: the first rule to reach a layer wins it.
class Resolution {
public:
    Resolution(const ModelConfig& config, const std::vector<LinearLayer>& layers) : m_config(config), m_layers(layers) {
        m_result.defaults =
            withSettings({.groupSize = 128, .symmetric = true, .dataType = "int"}, *config.quantization);
        for (const LinearLayer& layer : layers)
            m_result.layers.push_back({.layer = layer.name});
    }

    Overrides resolveExtraConfig() {
        m_result.dialect = "extra_config";
        setScope(blockPrefixes());
        std::unordered_map<std::string_view, size_t> indexOfName;
        for (size_t i = 0; i < m_layers.size(); ++i)
            indexOfName.emplace(m_layers[i].name, i);
        const Json& entries = m_config.setting("extra_config");
        for (const std::string& key : m_config.extraConfigKeys) {
            const auto exact = indexOfName.find(key);
            const size_t rule = addRule(key, exact == indexOfName.end(), member(entries, key));
            if (exact != indexOfName.end())
                apply(rule, {exact->second});
        }
        for (size_t rule = 0; rule < m_result.rules.size(); ++rule) {
            if (m_result.rules[rule].isPattern)
                applyExtraConfigPattern(rule, member(entries, m_result.rules[rule].key));
        }
        return std::move(m_result);
    }

    Overrides resolveDynamic() {
        m_result.dialect = "dynamic";
        setScope(packedStacks());
        narrowScopeToListedModules();
        for (const std::string& key : m_config.dynamicKeys) {
            const size_t rule = addRule(key, true, member(m_config.setting("dynamic"), key));
            if (key.starts_with(kExclude)) {
                m_schemes[rule] = unquantized();
                m_result.rules[rule].settings = "not quantized";
            }
        }
        // auto-round's export is read back by its own loader, which searches and keeps the order of the file.
        const bool byAutoRound = m_config.word("provider") == "auto-round";
        std::vector<size_t> order(m_result.rules.size());
        std::iota(order.begin(), order.end(), 0);
        if (!byAutoRound)
            std::ranges::stable_partition(order,
                                          [&](size_t rule) { return m_result.rules[rule].key.starts_with(kExclude); });
        for (const size_t rule : order) {
            std::string_view source = m_result.rules[rule].key;
            source.remove_prefix(source.starts_with(kExclude) || source.starts_with(kInclude) ? 2 : 0);
            const Pattern pattern(source, byAutoRound ? Pattern::Anchor::Anywhere : Pattern::Anchor::AtStart);
            std::vector<size_t> hits = matches(rule, pattern, true);
            if (m_result.rules[rule].key.starts_with(kExclude) || (byAutoRound && hits.empty()))
                std::ranges::copy(matches(rule, pattern, false), std::back_inserter(hits));
            apply(rule, hits);
        }
        return std::move(m_result);
    }

private:
    [[nodiscard]] DeclaredScheme unquantized() const {
        DeclaredScheme scheme = m_result.defaults;
        scheme.bits = DeclaredScheme::kUnquantizedBits;
        return scheme;
    }

    /// GPTQ configs do not say which blocks were quantized: vision towers usually are not.
    [[nodiscard]] std::vector<std::string> packedStacks() const {
        const bool hasPacked = std::ranges::any_of(m_layers, &LinearLayer::isPacked);
        std::set<std::string> stacks;
        for (const LinearLayer& layer : m_layers) {
            if (const NameParts parts = splitName(layer.name); (layer.isPacked || !hasPacked) && parts.block)
                stacks.insert(parts.stack);
        }
        return {stacks.begin(), stacks.end()};
    }

    [[nodiscard]] std::vector<std::string> blockPrefixes() const {
        for (const std::string_view key : {"block_name_to_quantize", "to_quant_block_names"}) {
            const Json& names = m_config.setting(key);
            if (names.is_array())
                return textsOf(names);
            if (names.is_string()) {
                const auto parts = split(names.get_ref<const std::string&>(), ',');
                return {parts.begin(), parts.end()};
            }
        }
        return packedStacks();
    }

    void setScope(const std::vector<std::string>& prefixes) {
        for (size_t i = 0; i < m_layers.size(); ++i) {
            const std::string& name = m_layers[i].name;
            const bool inScope =
                std::ranges::any_of(prefixes, [&](const auto& prefix) { return name.starts_with(prefix); });
            m_result.layers[i].declared = inScope ? m_result.defaults : unquantized();
            m_inScope.push_back(inScope);
        }
    }

    void narrowScopeToListedModules() {
        const std::vector<std::string> modules = textsOf(m_config.setting("modules_in_block_to_quantize"));
        const bool withHead = flagOf(m_config.setting("lm_head")).value_or(false);
        for (size_t i = 0; i < m_layers.size(); ++i) {
            const std::string& name = m_layers[i].name;
            const bool isListed = modules.empty() || std::ranges::any_of(modules, [&](const auto& module) {
                                      return name.ends_with(module);
                                  });
            m_inScope[i] = (m_inScope[i] && isListed) || (withHead && name.ends_with("lm_head"));
            m_result.layers[i].declared = m_inScope[i] ? m_result.defaults : unquantized();
        }
    }

    size_t addRule(const std::string& key, bool isPattern, const Json& entry) {
        m_result.rules.push_back({.key = key, .isPattern = isPattern, .settings = settingsText(entry)});
        m_schemes.push_back(withSettings(m_result.defaults, entry));
        return m_schemes.size() - 1;
    }

    std::vector<size_t> matches(size_t rule, const Pattern& pattern, bool inScope) {
        std::string& problem = m_result.rules[rule].problem;
        if (!pattern.problem().empty())
            problem = "invalid pattern: " + pattern.problem();
        std::vector<size_t> hits;
        try {
            for (size_t i = 0; i < m_layers.size() && problem.empty(); ++i) {
                if (m_inScope[i] == inScope && pattern.matches(m_layers[i].name))
                    hits.push_back(i);
            }
        } catch (const Error& runaway) {
            problem = runaway.what();
            hits.clear();
        }
        return hits;
    }

    void applyExtraConfigPattern(size_t rule, const Json& entry) {
        const Pattern pattern(m_result.rules[rule].key);
        std::vector<size_t> hits = matches(rule, pattern, true);
        if (hits.empty())
            hits = matches(rule, pattern, false);
        if (!entry.empty())
            apply(rule, hits);
        else if (m_result.rules[rule].problem.empty())
            m_result.rules[rule].problem = "a pattern without settings is skipped";
    }

    void apply(size_t rule, const std::vector<size_t>& hits) {
        m_result.rules[rule].matches = hits.size();
        for (const size_t hit : hits) {
            LayerOverride& layer = m_result.layers[hit];
            if (layer.rule)
                continue;
            const DeclaredScheme& scheme = m_schemes[rule];
            layer.rule = rule;
            layer.isOverridden = (scheme.isQuantized() || layer.declared.isQuantized()) && scheme != layer.declared;
            layer.declared = scheme;
            ++m_result.rules[rule].wins;
        }
    }

    const ModelConfig& m_config;
    const std::vector<LinearLayer>& m_layers;
    std::vector<bool> m_inScope;
    std::vector<DeclaredScheme> m_schemes; ///< one per rule
    Overrides m_result;
};

} // namespace

bool canResolveOverrides(const ModelConfig& config) {
    const std::string method = config.method();
    return isAutoRound(config) || method == "gptq" ||
           (method.empty() && config.quantizationFile == "quantize_config.json");
}

Overrides resolveOverrides(const ModelConfig& config, const std::vector<LinearLayer>& layers) {
    Resolution resolution(config, layers);
    return isAutoRound(config) ? resolution.resolveExtraConfig() : resolution.resolveDynamic();
}

} // namespace ql
