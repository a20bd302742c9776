#include "engine/overrides/server_view.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"
#include "engine/overrides/dialects.h"

#include <nlohmann/json.hpp>

namespace ql {

std::vector<std::string> ServedModule::memberNames() const {
    std::vector<std::string> names(members.size());
    std::ranges::transform(members, names.begin(), &LinearLayer::name);
    return names;
}

std::vector<std::string> ServerView::respelled(std::vector<std::string> keys) const {
    const NameTables& tables = NameTables::builtIn();
    const auto inBlock = std::ranges::find_if(layers, [&](const LinearLayer& layer) {
        return layer.isPacked && splitName(layer.name).block && !tables.outsideGguf.matches(layer.name);
    });
    if (inBlock == layers.end())
        return keys;
    const std::string stack = splitName(inBlock->name).stack;
    const std::string_view bareStack = tables.unwrapped(stack);
    for (std::string& key : keys) {
        if (const std::string_view bare = tables.unwrapped(key);
            bare.size() < key.size() && bare.starts_with(bareStack))
            key = concat(stack, bare.substr(bareStack.size()));
    }
    return keys;
}

ModuleScheme schemeUnless(std::optional<bool> isExcluded, const ServedModule& module) {
    if (!isExcluded)
        return std::nullopt;
    return *isExcluded ? DeclaredScheme() : module.quantized;
}

bool suitsMarlin(const DeclaredScheme& scheme) {
    return (scheme.bits == 4 || scheme.bits == 8) && scheme.symmetric.value_or(true);
}

std::optional<Refusal> marlinRefusal(const ServerView& view) {
    if (!suitsMarlin(view.overrides.defaults))
        return Refusal{.setting = Refusal::Setting::Scheme, .value = view.overrides.defaults.text()};
    return refusedScheme(view, [](const LayerOverride& layer) { return !suitsMarlin(layer.declared); });
}

std::optional<Refusal> refusedScheme(const ServerView& view, bool (*isRefused)(const LayerOverride&)) {
    for (const LayerOverride& layer : view.overrides.layers) {
        if (layer.declared.isQuantized() && isRefused(layer))
            return Refusal{.setting = Refusal::Setting::Scheme, .value = layer.declared.text()};
    }
    return std::nullopt;
}

bool hasPatternCharacters(std::string_view key) {
    return key.find_first_of(R"(*+?^$()[]{}|\)") != std::string_view::npos;
}

DeclaredScheme schemeOfEntry(const DeclaredScheme& defaults, const Json* entry, bool isInBlocks) {
    const DeclaredScheme base = isInBlocks ? defaults : DeclaredScheme{.groupSize = -1, .symmetric = true};
    const DeclaredScheme scheme = entry == nullptr ? base : withSettings(base, *entry);
    // The servers read nothing else of an entry, and so compare nothing else.
    return {.bits = scheme.bits, .groupSize = scheme.groupSize, .symmetric = scheme.symmetric};
}

std::vector<DynamicRule> dynamicRulesOf(const ServerView& view) {
    std::vector<DynamicRule> rules;
    for (const std::string& key : view.config.dynamicKeys) {
        const Json& entry = member(view.config.setting("dynamic"), key);
        rules.push_back({Pattern(patternOfDynamicKey(key), Pattern::Anchor::AtStart),
                         isDynamicExclusion(key) ? DeclaredScheme() : withSettings(view.overrides.defaults, entry)});
    }
    return rules;
}

TargetList::TargetList(const std::vector<std::string>& keys) {
    for (size_t i = 0; i < keys.size(); ++i) {
        if (keys[i].starts_with(kRegexTarget))
            m_patterns.emplace_back(i, Pattern(keys[i].substr(kRegexTarget.size()), Pattern::Anchor::AtStart));
        else
            m_names.emplace(keys[i], i);
    }
}

std::optional<size_t> TargetList::firstNaming(const std::string& module) const {
    const auto found = m_names.find(module);
    return found == m_names.end() ? std::nullopt : std::optional(found->second);
}

std::optional<size_t> TargetList::firstPatternFor(std::string_view module) const {
    for (const auto& [place, pattern] : m_patterns) {
        if (pattern.matches(module))
            return place;
    }
    return std::nullopt;
}

std::optional<size_t> TargetList::firstFor(const std::string& module) const {
    const std::optional<size_t> byName = firstNaming(module);
    const std::optional<size_t> byPattern = firstPatternFor(module);
    if (byName && byPattern)
        return std::min(byName, byPattern);
    return byName ? byName : byPattern;
}

std::optional<ServedGroups> ServedGroups::of(const ServerView& view) {
    // A target that is repeated keeps its first place and its last scheme, as in a Python dict.
    std::vector<std::string> keys;
    std::unordered_map<std::string, DeclaredScheme> schemeOfKey;
    for (const std::string& name : view.config.configGroupKeys) {
        const Json& group = member(view.config.setting("config_groups"), name);
        for (const std::string& target : textsOf(member(group, "targets"))) {
            if (isClassTarget(target) && target != "Linear" && target != "Embedding")
                return std::nullopt;
            if (schemeOfKey.insert_or_assign(target, schemeOfGroup(group)).second)
                keys.push_back(target);
        }
    }
    ServedGroups groups{TargetList(view.respelled(textsOf(view.config.setting("ignore")))),
                        TargetList(view.respelled(keys))};
    for (const std::string& key : keys)
        groups.schemes.push_back(schemeOfKey.at(key));
    if (schemeOfKey.contains("Linear"))
        groups.ofLinear = schemeOfKey.at("Linear");
    return groups;
}

std::optional<DeclaredScheme> ServedGroups::schemeFor(const std::string& module) const {
    return targets.firstFor(module).transform([&](size_t target) { return schemes[target]; });
}

std::vector<std::string> endingsOf(std::string_view name) {
    std::vector<std::string> endings;
    for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1))
        endings.emplace_back(name.substr(dot + 1));
    return endings;
}

} // namespace ql
