#include "engine/overrides/dialects.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/expert_names.h"
#include "engine/overrides/scope.h"

#include <nlohmann/json.hpp>

#include <map>
#include <numeric>
#include <set>

namespace ql {
namespace {

using enum Pattern::Anchor;

DeclaredScheme gptqDefaults(const ModelConfig& config) {
    return withSettings({.groupSize = 128, .symmetric = true, .dataType = "int"}, *config.quantization);
}

/// What auto-round's settings say of a stored scale for the inputs; nothing if they leave it to the defaults.
std::optional<bool> hasInputScale(const Json& entry) {
    if (integerOf(member(entry, "act_bits")) >= DeclaredScheme::kUnquantizedBits)
        return false;
    // Its NVFP4 scales groups of inputs at run time, but under a stored global scale.
    if (contains(wordOf(member(entry, "act_data_type")).value_or(""), "static"))
        return true;
    return flagOf(member(entry, "act_dynamic")).transform(std::logical_not());
}

/// auto-round saves Mixtral's experts as w1, w2 and w3, but writes transformers' names for them into the config.
std::map<std::string, size_t> renamedExperts(const std::vector<LinearLayer>& layers) {
    std::map<std::string, size_t> layerOfName;
    for (size_t i = 0; i < layers.size(); ++i) {
        if (contains(layers[i].name, ".block_sparse_moe.experts."))
            layerOfName.emplace(modulesOfExpert(layers[i].name).front(), i);
    }
    return layerOfName;
}

/// Those in scope; with `orAny`, all if there are none of those.
std::vector<size_t> inScope(const RuleResolution& resolution, const std::vector<size_t>& hits, bool orAny) {
    std::vector<size_t> kept = hits;
    std::erase_if(kept, [&](size_t hit) { return !resolution.isInScope(hit); });
    return kept.empty() && orAny ? hits : kept;
}

/// A target of compressed-tensors is a module's name or a pattern. Saving may have wrapped the names otherwise.
class Targets {
public:
    explicit Targets(RuleResolution& resolution) : m_resolution(resolution) {
        for (size_t i = 0; i < resolution.layers().size(); ++i)
            m_layers.emplace(NameTables::builtIn().unwrapped(resolution.layers()[i].name), i);
    }

    void apply(size_t rule) {
        const std::string key = m_resolution.rule(rule).key;
        const auto named = m_layers.find(NameTables::builtIn().unwrapped(key));
        if (named != m_layers.end())
            m_resolution.apply(rule, {named->second});
        else if (key.starts_with(kRegexTarget))
            m_resolution.apply(rule, m_resolution.search(rule, key.substr(kRegexTarget.size()), AtStart));
        else
            m_resolution.search(rule, Pattern::literal(key) + "$");
    }

private:
    RuleResolution& m_resolution;
    std::unordered_map<std::string_view, size_t> m_layers;
};

} // namespace

DeclaredScheme withSettings(DeclaredScheme base, const Json& entry) {
    // auto-round drops a setting that is null, which so is inherited like one that is left out.
    const auto isSet = [&](std::string_view key) { return !member(entry, key).is_null(); };
    if (isSet("bits"))
        base.bits = static_cast<int>(
            std::clamp<int64_t>(integerOf(entry["bits"]).value_or(DeclaredScheme::kUnquantizedBits), 0, 64));
    if (isSet("group_size"))
        base.groupSize = integerOf(entry["group_size"]);
    if (isSet("sym"))
        base.symmetric = flagOf(entry["sym"]);
    base.dataType = wordOf(member(entry, "data_type")).value_or(base.dataType);
    base.hasInputScale = hasInputScale(entry).value_or(base.hasInputScale);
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

std::optional<std::vector<std::string>> listedBlocks(const ModelConfig& config) {
    for (const std::string_view key : {"block_name_to_quantize", "to_quant_block_names"}) {
        const Json& names = config.setting(key);
        if (names.is_array())
            return textsOf(names);
        if (names.is_string()) {
            const auto parts = split(names.get_ref<const std::string&>(), ',');
            return std::vector<std::string>(parts.begin(), parts.end());
        }
    }
    return std::nullopt;
}

bool startsWithAny(const std::string& name, const std::vector<std::string>& prefixes) {
    return std::ranges::any_of(prefixes, [&](const std::string& prefix) { return name.starts_with(prefix); });
}

bool isDynamicExclusion(std::string_view key) {
    return key.starts_with("-:");
}

std::string_view patternOfDynamicKey(std::string_view key) {
    return isDynamicExclusion(key) || key.starts_with("+:") ? key.substr(2) : key;
}

bool isClassTarget(std::string_view target) {
    return !target.starts_with(kRegexTarget) && !contains(target, ".") && lowerCase(target) != target;
}

DeclaredScheme schemeOfGroup(const Json& group) {
    const Json& weights = member(group, "weights");
    if (!weights.is_object())
        return {};
    const std::string strategy = wordOf(member(weights, "strategy")).value_or("");
    // NVFP4's inputs are "local": their groups are scaled at run time, under a stored global scale.
    const Json& inputs = member(group, "input_activations");
    return {.bits = static_cast<int>(std::clamp<int64_t>(integerOf(member(weights, "num_bits")).value_or(8), 0, 64)),
            .groupSize = strategy == "channel" ? -1 : integerOf(member(weights, "group_size")),
            .symmetric = flagOf(member(weights, "symmetric")).value_or(true),
            .dataType = wordOf(member(weights, "type")).value_or("int"),
            .hasInputScale = inputs.is_object() && member(inputs, "dynamic") != true};
}

RuleResolution resolveExtraConfig(const ModelConfig& config, const Modules& modules) {
    RuleResolution resolution(modules, Dialect::ExtraConfig, gptqDefaults(config));
    const std::optional<std::vector<std::string>> listed = listedBlocks(config);
    resolution.setScope([prefixes = listed ? *listed : packedStacks(modules.linear)](const LinearLayer& layer) {
        return startsWithAny(layer.name, prefixes);
    });
    const Json& entries = config.setting("extra_config");
    const std::map<std::string, size_t> renamed = renamedExperts(modules.linear);
    for (const std::string& key : config.extraConfigKeys) {
        const Json& entry = member(entries, key);
        const std::optional<size_t> exact = renamed.contains(key) ? renamed.at(key) : resolution.layerNamed(key);
        const size_t rule =
            resolution.addRule(key, !exact, settingsText(entry), withSettings(resolution.defaults(), entry));
        if (exact)
            resolution.apply(rule, {*exact});
    }
    for (size_t index = 0; index < resolution.ruleCount(); ++index) {
        Rule& rule = resolution.rule(index);
        if (!rule.isPattern)
            continue;
        const std::vector<size_t> hits = inScope(resolution, resolution.search(index, rule.key), true);
        if (!member(entries, rule.key).empty())
            resolution.apply(index, hits);
        else if (rule.problem.empty())
            rule.problem = "a pattern without settings is skipped";
    }
    return resolution;
}

RuleResolution resolveDynamic(const ModelConfig& config, const Modules& modules) {
    RuleResolution resolution(modules, Dialect::Dynamic, gptqDefaults(config));
    resolution.setScope([stacks = packedStacks(modules.linear),
                         listed = textsOf(config.setting("modules_in_block_to_quantize")),
                         withHead = flagOf(config.setting("lm_head")).value_or(false)](const LinearLayer& layer) {
        const auto isOwn = [&](const std::string& module) { return layer.name.ends_with(module); };
        return (startsWithAny(layer.name, stacks) && (listed.empty() || std::ranges::any_of(listed, isOwn))) ||
               (withHead && isOwn("lm_head"));
    });
    for (const std::string& key : config.dynamicKeys) {
        const Json& entry = member(config.setting("dynamic"), key);
        if (isDynamicExclusion(key))
            resolution.addRule(key, true, "not quantized", resolution.unquantized());
        else
            resolution.addRule(key, true, settingsText(entry), withSettings(resolution.defaults(), entry));
    }
    // auto-round's export is read back by its own loader, which searches and keeps the order of the file.
    const bool byAutoRound = config.word("provider") == "auto-round";
    const auto excludes = [&](size_t rule) { return isDynamicExclusion(resolution.rule(rule).key); };
    std::vector<size_t> order(resolution.ruleCount());
    std::iota(order.begin(), order.end(), 0);
    if (!byAutoRound)
        std::ranges::stable_partition(order, excludes);
    for (const size_t rule : order) {
        const std::string& key = resolution.rule(rule).key;
        const std::vector<size_t> hits =
            resolution.search(rule, patternOfDynamicKey(key), byAutoRound ? Anywhere : AtStart);
        resolution.apply(rule, excludes(rule) ? hits : inScope(resolution, hits, byAutoRound));
    }
    return resolution;
}

RuleResolution resolveConfigGroups(const ModelConfig& config, const Modules& modules) {
    std::map<std::pair<bool, std::string>, DeclaredScheme> targets; // names, then patterns, each in sorted order
    for (const Json& group : config.setting("config_groups")) {
        for (const std::string& target : textsOf(member(group, "targets")))
            targets[{target.starts_with(kRegexTarget), target}] = schemeOfGroup(group);
    }
    const auto ofClass = targets.extract({false, "Linear"});
    RuleResolution resolution(modules, Dialect::ConfigGroups, ofClass ? ofClass.mapped() : DeclaredScheme());
    resolution.setScope([](const LinearLayer& /*layer*/) { return true; });
    Targets finder(resolution);
    for (const std::string& key : textsOf(config.setting("ignore")))
        finder.apply(resolution.addRule(key, key.starts_with(kRegexTarget), "ignored", resolution.unquantized()));
    for (const auto& [target, scheme] : targets) {
        const auto& [isPattern, key] = target;
        const bool isClass = isClassTarget(key);
        const size_t rule = resolution.addRule(key, isPattern || isClass, scheme.text(), scheme);
        // Headers name no classes, so such a target is taken to mean what is packed and has no other.
        std::vector<size_t> packed;
        for (size_t i = 0; isClass && i < modules.linear.size(); ++i) {
            const LinearLayer& layer = modules.linear[i];
            if (layer.isPacked && (key == "Embedding" ? NameTables::builtIn().notLinear.matches(layer.name) : !ofClass))
                packed.push_back(i);
        }
        isClass ? resolution.apply(rule, packed) : finder.apply(rule);
    }
    return resolution;
}

RuleResolution resolveMlx(const ModelConfig& config, const Modules& modules) {
    const auto schemeOf = [](const Json& entry) {
        const std::string mode = wordOf(member(entry, "mode")).value_or("affine");
        return withSettings({.bits = mode == "mxfp8" ? 8 : 4, .dataType = mode == "affine" ? "int" : mode}, entry);
    };
    RuleResolution resolution(modules, Dialect::Mlx, schemeOf(*config.quantization));
    resolution.setScope(&LinearLayer::isPacked); // its loader, too, looks for the scales
    for (const auto& [key, entry] : config.quantization->items()) {
        const std::optional<size_t> layer = resolution.layerNamed(key);
        if (!entry.is_object() && entry != false)
            continue;
        const size_t rule = entry == false ? resolution.addRule(key, false, "not quantized", resolution.unquantized())
                                           : resolution.addRule(key, false, settingsText(entry), schemeOf(entry));
        resolution.apply(rule,
                         layer ? std::vector{*layer} : resolution.search(rule, Pattern::literal(key) + "$", AtStart));
    }
    return resolution;
}

RuleResolution resolveAwq(const ModelConfig& config, const Modules& modules) {
    RuleResolution resolution(
        modules, Dialect::NotConverted,
        withSettings({.bits = 4, .groupSize = 128, .symmetric = false, .dataType = "int"}, *config.quantization));
    resolution.setScope([stacks = packedStacks(modules.linear)](const LinearLayer& layer) {
        return startsWithAny(layer.name, stacks);
    });
    for (const std::string& key : textsOf(config.setting("modules_to_not_convert"))) {
        const size_t rule =
            resolution.addRule(key, !resolution.layerNamed(key), "not quantized", resolution.unquantized());
        // transformers takes a name for whole words only, which is what configs with `mlp.gate` rely on.
        resolution.apply(rule, resolution.search(rule, Pattern::literal(key) + R"((\.|$))"));
    }
    return resolution;
}

RuleResolution resolveStoredTypes(const Modules& modules) {
    std::map<std::string, std::vector<size_t>> layersOfType;
    std::map<std::string, int64_t> weightsOfType;
    for (size_t i = 0; i < modules.linear.size(); ++i) {
        const LinearLayer& layer = modules.linear[i];
        layersOfType[layer.stored.dataType].push_back(i);
        weightsOfType[layer.stored.dataType] += layer.isPacked ? layer.weights + 1 : 0;
    }
    const std::string usual =
        std::ranges::max_element(weightsOfType, {}, [](const auto& type) { return type.second; })->first;
    RuleResolution resolution(modules, Dialect::StoredTypes, modules.linear[layersOfType[usual].front()].stored);
    resolution.setScope([](const LinearLayer& /*layer*/) { return true; });
    for (const auto& [type, layers] : layersOfType) {
        if (type == usual)
            continue;
        std::set<std::string> kinds;
        for (const size_t layer : layers)
            kinds.insert(splitName(modules.linear[layer].name).kind);
        resolution.apply(resolution.addRule(join(kinds, ", "), true, type, modules.linear[layers.front()].stored),
                         layers);
    }
    return resolution;
}

} // namespace ql
