// How vLLM reads each kind of config. The files that are named are in its model_executor/layers/quantization/.

#include "engine/core/name_parts.h"
#include "engine/core/text.h"
#include "engine/overrides/dialects.h"
#include "engine/overrides/exclusions.h"
#include "engine/overrides/server_view.h"
#include "engine/overrides/wildcard.h"

#include <nlohmann/json.hpp>

#include <set>

namespace ql {
namespace {

using enum ServedModule::Kind;
using Setting = Refusal::Setting;

/// inc/inc.py and inc/config_parser.py.
class ExtraConfigReader {
public:
    explicit ExtraConfigReader(const ServerView& view)
        : m_defaults(view.overrides.defaults), m_entries(view.config.setting("extra_config")),
          m_blocks(listedBlocks(view.config).value_or(std::vector<std::string>())) {
        for (const std::string& key : view.config.extraConfigKeys) {
            m_placeOfKey.emplace(key, m_placeOfKey.size());
            if (hasPatternCharacters(key))
                m_patterns.emplace_back(Pattern(key), &member(m_entries, key));
        }
    }

    ModuleScheme operator()(const ServedModule& module) const {
        // Here alone, an entry without `bits` means 16 and not the default.
        if (m_entries.contains(module.name) && !withSettings({}, member(m_entries, module.name)).isQuantized())
            return DeclaredScheme();
        // It looks for a plain weight under its own name for the module, which a fused one never has.
        if (module.kind == Single && !module.members.front()->isPacked)
            return DeclaredScheme();
        if (const Json* entry = entryNaming(module.name))
            return schemeOfEntry(m_defaults, entry, true);
        const bool isInBlocks = m_blocks.empty() ? module.kind != Head : startsWithAny(module.name, m_blocks);
        const auto schemeOf = [&](const std::string& name) {
            return schemeOfEntry(m_defaults, entryFor(name), isInBlocks);
        };
        // It means to look at each expert too, but knows their module by a class name that the module no longer has.
        if (module.kind == Fused) {
            const std::vector<std::string> names = module.memberNames();
            if (std::ranges::any_of(names, [&](const std::string& name) { return entryFor(name) != nullptr; }))
                return unanimous(names, schemeOf);
        }
        return schemeOf(module.name);
    }

private:
    /// The entry under the module's name, or else the first under the last words of it.
    [[nodiscard]] const Json* entryNaming(const std::string& module) const {
        if (m_entries.contains(module))
            return &member(m_entries, module);
        std::vector<std::string> keys = endingsOf(module);
        std::erase_if(keys, [&](const std::string& key) { return !m_placeOfKey.contains(key); });
        const auto first = std::ranges::min_element(keys, {}, [&](const auto& key) { return m_placeOfKey.at(key); });
        return first == keys.end() ? nullptr : &member(m_entries, *first);
    }

    /// The entry under this very name, or else the first whose pattern is found in it.
    [[nodiscard]] const Json* entryFor(const std::string& name) const {
        if (m_entries.contains(name))
            return &member(m_entries, name);
        for (const auto& [pattern, entry] : m_patterns) {
            if (pattern.matches(name))
                return entry;
        }
        return nullptr;
    }

    const DeclaredScheme& m_defaults;
    const Json& m_entries;
    std::vector<std::string> m_blocks;
    std::unordered_map<std::string_view, size_t> m_placeOfKey;
    std::vector<std::pair<Pattern, const Json*>> m_patterns;
};

/// auto_gptq.py and utils/gptq_utils.py. Rules are matched against the fused name alone.
class DynamicReader {
public:
    explicit DynamicReader(const ServerView& view)
        : m_defaults(view.overrides.defaults), m_rules(dynamicRulesOf(view)),
          m_listed(textsOf(view.config.setting("modules_in_block_to_quantize"))),
          m_hasPacked(std::ranges::any_of(view.layers, &LinearLayer::isPacked)),
          m_quantizesHead(flagOf(view.config.setting("lm_head")).value_or(false)) {
        for (const std::string& name : m_listed)
            m_quantizedExperts.emplace(expertsOf(name + "."));
        for (const LinearLayer& layer : view.layers) {
            if (m_listed.empty() && layer.isPacked)
                m_quantizedExperts.emplace(expertsOf(layer.name));
        }
        m_quantizedExperts.erase("");
    }

    ModuleScheme operator()(const ServedModule& module) const {
        const std::optional<bool> isQuantized = module.kind == Experts ? hasExperts(module.name) : hasMembers(module);
        if (!isQuantized)
            return std::nullopt;
        if (!*isQuantized || (module.kind == Head && !m_quantizesHead))
            return DeclaredScheme();
        const auto rule =
            std::ranges::find_if(m_rules, [&](const DynamicRule& own) { return own.pattern.matches(module.name); });
        return rule == m_rules.end() ? m_defaults : rule->scheme;
    }

private:
    /// Without a list of the quantized modules, it takes those that are packed. Nothing if the members differ.
    [[nodiscard]] std::optional<bool> hasMembers(const ServedModule& module) const {
        const auto isQuantized = [&](const LinearLayer* layer) {
            if (m_listed.empty())
                return layer->isPacked || !m_hasPacked;
            return std::ranges::any_of(m_listed, [&](const std::string& key) { return contains(layer->name, key); });
        };
        const bool hasAll = std::ranges::all_of(module.members, isQuantized);
        return hasAll == std::ranges::any_of(module.members, isQuantized) ? std::optional(hasAll) : std::nullopt;
    }

    /// If no experts at all are known to be quantized, it takes all to be.
    [[nodiscard]] bool hasExperts(const std::string& module) const {
        const auto isKnown = [&](const std::string& name) { return m_quantizedExperts.contains(name); };
        return m_quantizedExperts.empty() || isKnown(module) || std::ranges::any_of(endingsOf(module), isKnown);
    }

    const DeclaredScheme& m_defaults;
    std::vector<DynamicRule> m_rules;
    std::vector<std::string> m_listed;
    std::set<std::string, std::less<>> m_quantizedExperts;
    bool m_hasPacked;
    bool m_quantizesHead;
};

/// compressed_tensors/utils.py: the module's own name, then its members', then its class.
struct ConfigGroupsReader {
    ServedGroups groups;

    ModuleScheme operator()(const ServedModule& module) const {
        if (module.kind == Experts) {
            return unanimous(firstExpertOf(module), [&](const std::string& name) {
                return isIgnored(name) ? DeclaredScheme() : groups.schemeFor(name).value_or(ofClass(module));
            });
        }
        if (isIgnored(module.name))
            return DeclaredScheme();
        const std::vector<std::string> names = module.memberNames();
        const std::optional<bool> areIgnored = unanimous(names, std::bind_front(&ConfigGroupsReader::isIgnored, this));
        if (areIgnored != false)
            return schemeUnless(areIgnored, module);
        if (const std::optional<DeclaredScheme> own = groups.schemeFor(module.name))
            return own;
        // Of members that each have a target, the first decides.
        if (std::ranges::all_of(names, [&](const std::string& name) { return groups.schemeFor(name).has_value(); }))
            return groups.schemeFor(firstMemberOf(module));
        return ofClass(module);
    }

    [[nodiscard]] bool isIgnored(const std::string& name) const { return groups.ignored.firstFor(name).has_value(); }

    [[nodiscard]] DeclaredScheme ofClass(const ServedModule& module) const {
        return module.kind == Head ? DeclaredScheme() : groups.ofLinear.value_or(DeclaredScheme());
    }

    /// In the server's order, which is not that of the names.
    static std::string firstMemberOf(const ServedModule& module) {
        const std::vector<std::string_view>& order = fusionOf(module.members.front()->name)->members;
        return std::ranges::min(module.memberNames(), {},
                                [&](const std::string& name) { return std::ranges::find(order, lastWordOf(name)); });
    }

    static std::vector<std::string> firstExpertOf(const ServedModule& module) {
        const std::optional<int> first = splitName(module.members.front()->name).expert;
        std::vector<std::string> names;
        for (const LinearLayer* layer : module.members) {
            if (splitName(layer->name).expert != first)
                break;
            names.push_back(layer->name);
        }
        return names;
    }
};

/// is_layer_skipped() in utils/quant_utils.py, which takes whole names only.
class ExactExclusions {
public:
    explicit ExactExclusions(const std::vector<std::string>& keys) : m_keys(keys.begin(), keys.end()) {}

    /// Nothing if the members differ.
    [[nodiscard]] std::optional<bool> excludes(const ServedModule& module) const {
        if (module.kind == Experts) {
            const auto next = m_keys.lower_bound(module.name);
            return next != m_keys.end() && next->starts_with(module.name);
        }
        if (m_keys.contains(module.name))
            return true;
        return unanimous(module.memberNames(), [&](const std::string& name) { return m_keys.contains(name); });
    }

private:
    std::set<std::string> m_keys;
};

/// fp8.py and fbgemm_fp8.py.
ModuleReader fp8Reader(const ServerView& view) {
    const Json& ignored = view.config.setting("ignored_layers");
    const ExactExclusions exclusions(
        view.respelled(textsOf(ignored.empty() ? view.config.setting("modules_to_not_convert") : ignored)));
    return [exclusions](const ServedModule& module) {
        return schemeUnless(module.kind == Head ? true : exclusions.excludes(module), module);
    };
}

/// modelopt.py, which also takes an entry for any part of a name.
class ModelOptReader {
public:
    explicit ModelOptReader(const ServerView& view)
        : m_keys(view.respelled(exclusionsOf(view.config))), m_exact(m_keys) {}

    ModuleScheme operator()(const ServedModule& module) const {
        const auto fits = [&](const std::string& name) {
            return std::ranges::any_of(
                m_keys, [&](const std::string& key) { return contains(name, key) || fitsWildcard(name, key); });
        };
        if (module.kind == Fused && std::ranges::all_of(module.memberNames(), fits))
            return DeclaredScheme();
        const std::optional<bool> isNamed = m_exact.excludes(module);
        return schemeUnless(isNamed == false ? fits(module.name) : isNamed, module);
    }

private:
    std::vector<std::string> m_keys;
    ExactExclusions m_exact;
};

std::optional<Refusal> autoRoundRefusal(const ServerView& view) {
    const std::string& type = view.overrides.defaults.dataType;
    std::vector<std::string_view> packings;
    if (type == "int")
        packings = {"auto_round:auto_gptq", "auto_round:auto_awq"};
    else if (type == "fp" || type == "fp8")
        packings = {"auto_round:fp8"};
    else if (contains(type, "mx_fp"))
        packings = {"auto_round:llm_compressor"};
    else
        return Refusal{.setting = Setting::DataType, .value = type};
    const std::string packing = view.config.word("packing_format");
    if (!packing.empty() && !std::ranges::contains(packings, packing))
        return Refusal{.setting = Setting::PackingFormat, .value = packing};
    if (type != "int" || contains(packing, "awq"))
        return std::nullopt;
    // Experts and the other widths have kernels of their own, which take zero points.
    return refusedScheme(view, [](const LayerOverride& layer) {
        const DeclaredScheme& scheme = layer.declared;
        return (scheme.bits == 4 || scheme.bits == 8) && !suitsMarlin(scheme) && expertsOf(layer.layer).empty();
    });
}

std::optional<Refusal> gptqRefusal(const ServerView& view) {
    const DeclaredScheme& defaults = view.overrides.defaults;
    const bool reordersByDefault = flagOf(view.config.setting("desc_act")).value_or(false);
    // With one group to a row, the order of the inputs does not matter.
    const auto reordersGroups = [&](const Json& entry) {
        return flagOf(member(entry, "desc_act")).value_or(reordersByDefault) &&
               withSettings(defaults, entry).groupSize != -1;
    };
    const auto ruleReordersGroups = [&](const std::string& key) {
        return !isDynamicExclusion(key) && reordersGroups(member(view.config.setting("dynamic"), key));
    };
    if (reordersGroups(Json()) || std::ranges::any_of(view.config.dynamicKeys, ruleReordersGroups))
        return Refusal{.setting = Setting::ActivationOrder, .value = "desc_act"};
    return marlinRefusal(view);
}

std::optional<Refusal> modelOptRefusal(const ServerView& view) {
    constexpr auto kAlgorithms =
        std::to_array<std::string_view>({"FP8", "FP8_PER_CHANNEL_PER_TOKEN", "FP8_PB_WO", "W8A16_FP8", "NVFP4",
                                         "W4A16_NVFP4", "MXFP8", "INT8_PB_WO", "MIXED_PRECISION"});
    std::string algorithm = modelOptAlgorithm(view.config);
    if (std::ranges::contains(kAlgorithms, algorithm))
        return std::nullopt;
    return Refusal{.setting = Setting::Algorithm, .value = std::move(algorithm)};
}

} // namespace

std::optional<Refusal> vllmRefusal(const ServerView& view) {
    switch (view.overrides.dialect) {
    case Dialect::ExtraConfig: return autoRoundRefusal(view);
    case Dialect::Dynamic: return gptqRefusal(view);
    case Dialect::ExcludeModules: return modelOptRefusal(view);
    default: return std::nullopt;
    }
}

ModuleReader vllmReader(const ServerView& view) {
    switch (view.overrides.dialect) {
    case Dialect::ExtraConfig: return ExtraConfigReader(view);
    case Dialect::Dynamic: return DynamicReader(view);
    case Dialect::ExcludeModules: return ModelOptReader(view);
    case Dialect::ConfigGroups:
        if (std::optional<ServedGroups> groups = ServedGroups::of(view))
            return ConfigGroupsReader{std::move(*groups)};
        return {};
    default: return view.overrides.method == "fp8" || view.overrides.method == "fbgemm_fp8" ? fp8Reader(view) : nullptr;
    }
}

} // namespace ql
