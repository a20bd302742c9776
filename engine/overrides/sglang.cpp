// How SGLang reads each kind of config. The files that are named are in its srt/layers/quantization/.

#include "engine/core/text.h"
#include "engine/overrides/dialects.h"
#include "engine/overrides/exclusions.h"
#include "engine/overrides/server_view.h"
#include "engine/overrides/wildcard.h"

#include <nlohmann/json.hpp>

#include <map>
#include <set>

namespace ql {
namespace {

using enum ServedModule::Kind;
using Setting = Refusal::Setting;

/// auto_round.py. It compares names without their wrapper, and a pattern must match all of one.
class ExtraConfigReader {
public:
    explicit ExtraConfigReader(const ServerView& view) : m_defaults(view.overrides.defaults) {
        for (const std::string& block : listedBlocks(view.config).value_or(std::vector<std::string>()))
            m_blocks.push_back(bare(block));
        for (const std::string& key : view.config.extraConfigKeys) {
            const Json* entry = &member(view.config.setting("extra_config"), key);
            if (hasPatternCharacters(key))
                m_patterns.emplace_back(Pattern(key, Pattern::Anchor::Whole), entry);
            else
                m_named[bare(key)] = entry;
        }
    }

    ModuleScheme operator()(const ServedModule& module) const {
        const std::string name = bare(module.name);
        if (m_named.contains(name))
            return schemeOfEntry(m_defaults, m_named.at(name), true);
        const bool isInBlocks = m_blocks.empty() ? module.kind != Head : startsWithAny(name, m_blocks);
        const auto schemeOf = [&](const std::string& own) {
            return schemeOfEntry(m_defaults, entryFor(own), isInBlocks);
        };
        // Experts are looked up one by one only if the config names them; a pattern must match their module.
        if (const std::vector<std::string> named = module.kind == Experts ? namesFrom(name) : Names(); !named.empty())
            return unanimous(named, schemeOf);
        if (module.kind == Fused && entryFor(module.name) == nullptr)
            return unanimous(module.memberNames(), schemeOf);
        return schemeOf(module.name);
    }

private:
    using Names = std::vector<std::string>;

    static std::string bare(std::string_view name) {
        for (const std::string_view wrapper :
             {"model.language_model.", "language_model.model.", "language_model.", "model."}) {
            if (name.starts_with(wrapper))
                return std::string(name.substr(wrapper.size()));
        }
        return std::string(name);
    }

    [[nodiscard]] Names namesFrom(const std::string& start) const {
        Names names;
        for (auto own = m_named.lower_bound(start); own != m_named.end() && own->first.starts_with(start); ++own)
            names.push_back(own->first);
        return names;
    }

    [[nodiscard]] const Json* entryFor(const std::string& name) const {
        const std::string bareName = bare(name);
        if (const auto named = m_named.find(bareName); named != m_named.end())
            return named->second;
        const std::set<std::string> spellings{name, bareName, "model." + bareName};
        for (const auto& [pattern, entry] : m_patterns) {
            if (std::ranges::any_of(spellings, [&](const std::string& own) { return pattern.matches(own); }))
                return entry;
        }
        return nullptr;
    }

    const DeclaredScheme& m_defaults;
    Names m_blocks;
    std::map<std::string, const Json*> m_named;
    std::vector<std::pair<Pattern, const Json*>> m_patterns;
};

/// GPTQMarlinConfig in gptq/gptq.py, and get_dynamic_override() in utils.py.
class DynamicReader {
public:
    explicit DynamicReader(const ServerView& view)
        : m_defaults(view.overrides.defaults), m_rules(dynamicRulesOf(view)),
          m_quantizesHead(flagOf(view.config.setting("lm_head")).value_or(false)) {}

    ModuleScheme operator()(const ServedModule& module) const {
        if (module.kind == Experts) // no rule reaches them
            return m_defaults;
        if (module.kind == Head && !m_quantizesHead)
            return DeclaredScheme();
        ModuleScheme scheme = unanimous(module.memberNames(), [&](const std::string& name) {
            const auto rule = std::ranges::find_if(m_rules, [&](const DynamicRule& own) {
                return own.pattern.matches(name) || (module.kind == Fused && own.pattern.matches(module.name));
            });
            return rule == m_rules.end() ? m_defaults : rule->scheme;
        });
        if (!scheme || !scheme->isQuantized() || std::ranges::all_of(module.members, &LinearLayer::isPacked))
            return scheme;
        // It loads a module unquantized if all of it is stored so.
        return std::ranges::any_of(module.members, &LinearLayer::isPacked) ? ModuleScheme() : DeclaredScheme();
    }

private:
    const DeclaredScheme& m_defaults;
    std::vector<DynamicRule> m_rules;
    bool m_quantizesHead;
};

/// compressed_tensors/utils.py: the module's own name, then its class, and only then its members'.
struct ConfigGroupsReader {
    ServedGroups groups;

    ModuleScheme operator()(const ServedModule& module) const {
        const DeclaredScheme ofClass =
            module.kind == Head ? DeclaredScheme() : groups.ofLinear.value_or(DeclaredScheme());
        const auto schemeOf = [&](const std::string& name) {
            return isIgnored(name) ? DeclaredScheme() : groups.schemeFor(name).value_or(ofClass);
        };
        if (module.kind == Experts) {
            const std::string first = module.name + ".0.";
            return unanimous({first + "gate_proj", first + "up_proj", first + "down_proj"}, schemeOf);
        }
        if (module.kind != Fused || isIgnoredByName(module.name))
            return schemeOf(module.name);
        const std::vector<std::string> names = module.memberNames();
        const std::optional<bool> areIgnored = unanimous(names, std::bind_front(&ConfigGroupsReader::isIgnored, this));
        if (areIgnored != false)
            return schemeUnless(areIgnored, module);
        if (isIgnored(module.name) || groups.schemeFor(module.name) || groups.ofLinear)
            return schemeOf(module.name);
        return unanimous(names, schemeOf);
    }

    /// The last words of a name are enough.
    [[nodiscard]] bool isIgnoredByName(const std::string& name) const {
        const auto isListed = [&](const std::string& own) { return groups.ignored.firstNaming(own).has_value(); };
        return isListed(name) || std::ranges::any_of(endingsOf(name), isListed);
    }

    [[nodiscard]] bool isIgnored(const std::string& name) const {
        return isIgnoredByName(name) || groups.ignored.firstPatternFor(name);
    }
};

/// is_layer_skipped() in utils.py, which takes an entry for any run of whole words.
class WordExclusions {
public:
    explicit WordExclusions(const std::vector<std::string>& keys) {
        for (const std::string& key : keys)
            m_keys.emplace(withoutSuffix(key, "."));
    }

    /// Nothing if the members differ.
    [[nodiscard]] std::optional<bool> excludes(const ServedModule& module) const {
        if (hasWordsOf(module.name))
            return true;
        if (module.kind == Experts) {
            const auto next = m_keys.lower_bound(module.name);
            return next != m_keys.end() && next->starts_with(module.name);
        }
        return unanimous(module.memberNames(), std::bind_front(&WordExclusions::hasWordsOf, this));
    }

private:
    [[nodiscard]] bool hasWordsOf(std::string_view name) const {
        for (const std::string_view first : split(name, '.')) {
            const std::string_view rest(first.begin(), name.end());
            for (const std::string_view last : split(rest, '.')) {
                if (m_keys.contains(std::string_view(first.begin(), last.end())))
                    return true;
            }
        }
        return false;
    }

    std::set<std::string, std::less<>> m_keys;
};

/// fp8.py, which tries each entry with and without `model.` in front.
ModuleReader fp8Reader(const ServerView& view) {
    std::vector<std::string> keys;
    for (const std::string& key : view.respelled(exclusionsOf(view.config))) {
        const std::string bare = key.starts_with("model.") ? key.substr(key.find('.') + 1) : key;
        keys.insert(keys.end(), {bare, "model." + bare});
    }
    return [exclusions = WordExclusions(keys)](const ServedModule& module) {
        return schemeUnless(module.kind == Head ? true : exclusions.excludes(module), module);
    };
}

/// modelopt_quant.py. A wildcard must fit the module's own name or one word of it, and is not tried on its members.
class ModelOptReader {
public:
    explicit ModelOptReader(const ServerView& view)
        : m_keys(view.respelled(exclusionsOf(view.config))), m_words(m_keys) {}

    ModuleScheme operator()(const ServedModule& module) const {
        const std::optional<bool> isNamed = module.kind == Experts ? false : m_words.excludes(module);
        return schemeUnless(isNamed == false ? fits(module.name) : isNamed, module);
    }

private:
    [[nodiscard]] bool fits(std::string_view name) const {
        // An entry for one of latent attention's layers excludes that layer in every block.
        constexpr auto kLatent =
            std::to_array<std::string_view>({"q_a_proj", "q_b_proj", "kv_a_proj_with_mqa", "kv_b_proj"});
        const std::vector<std::string_view> words = split(name, '.');
        return std::ranges::any_of(m_keys, [&](const std::string& key) {
            const auto fitsKey = [&](std::string_view text) { return fitsWildcard(text, key); };
            return fitsKey(name) || (!contains(key, ".") && std::ranges::any_of(words, fitsKey)) ||
                   (std::ranges::contains(kLatent, lastWordOf(key)) && contains(words.back(), lastWordOf(key)));
        });
    }

    std::vector<std::string> m_keys;
    WordExclusions m_words;
};

std::optional<Refusal> autoRoundRefusal(const ServerView& view) {
    const DeclaredScheme& defaults = view.overrides.defaults;
    if (defaults.dataType != "int") // mx_fp is for Intel's GPUs only
        return Refusal{.setting = Setting::DataType, .value = defaults.dataType};
    if (!std::ranges::contains(std::array{2, 3, 4, 8}, defaults.bits))
        return Refusal{.setting = Setting::Scheme, .value = defaults.text()};
    const std::string packing = view.config.word("packing_format");
    if (!packing.empty() && packing != "auto_round:auto_gptq" && packing != "auto_round:auto_awq")
        return Refusal{.setting = Setting::PackingFormat, .value = packing};
    return std::nullopt;
}

} // namespace

std::optional<Refusal> sglangRefusal(const ServerView& view) {
    if (view.overrides.dialect == Dialect::ExtraConfig)
        return autoRoundRefusal(view);
    return view.overrides.dialect == Dialect::Dynamic ? marlinRefusal(view) : std::nullopt;
}

ModuleReader sglangReader(const ServerView& view) {
    switch (view.overrides.dialect) {
    case Dialect::ExtraConfig: return ExtraConfigReader(view);
    case Dialect::Dynamic: return DynamicReader(view);
    case Dialect::ExcludeModules:
        // It has another class for mixed precision.
        return view.overrides.defaults.isQuantized() ? ModelOptReader(view) : ModuleReader();
    case Dialect::ConfigGroups:
        if (std::optional<ServedGroups> groups = ServedGroups::of(view))
            return ConfigGroupsReader{std::move(*groups)};
        return {};
    default: return view.overrides.method == "fp8" ? fp8Reader(view) : nullptr;
    }
}

} // namespace ql
