#include "engine/overrides/resolution.h"

#include "engine/core/text.h"
#include "engine/overrides/narrowing.h"

#include <cmath>

namespace ql {

RuleResolution::RuleResolution(const Modules& modules, Dialect dialect, DeclaredScheme defaults)
    : m_modules(modules), m_inScope(modules.linear.size()),
      m_result{.dialect = dialect, .defaults = std::move(defaults)} {
    m_result.layers.reserve(modules.linear.size());
    for (const LinearLayer& layer : modules.linear)
        m_result.layers.push_back({.layer = layer.name, .declared = unquantized()});
}

DeclaredScheme RuleResolution::unquantized() const {
    DeclaredScheme scheme = m_result.defaults;
    scheme.bits = DeclaredScheme::kUnquantizedBits;
    scheme.hasInputScale = false;
    return scheme;
}

std::optional<size_t> RuleResolution::layerNamed(std::string_view name) const {
    for (size_t i = m_indexOfName.empty() ? 0 : layers().size(); i < layers().size(); ++i)
        m_indexOfName.emplace(layers()[i].name, i);
    const auto found = m_indexOfName.find(name);
    return found == m_indexOfName.end() ? std::nullopt : std::optional(found->second);
}

void RuleResolution::setScope(const std::function<bool(const LinearLayer&)>& isInScope) {
    std::vector<bool> inScope(layers().size());
    std::transform(layers().begin(), layers().end(), inScope.begin(), isInScope);
    setScope(std::move(inScope));
}

void RuleResolution::setScope(std::vector<bool> inScope) {
    m_inScope = std::move(inScope);
    for (size_t i = 0; i < m_inScope.size(); ++i)
        m_result.layers[i].declared = m_inScope[i] ? m_result.defaults : unquantized();
}

size_t RuleResolution::addRule(std::string key, bool isPattern, std::string settings, DeclaredScheme scheme) {
    m_result.rules.push_back({.key = std::move(key), .isPattern = isPattern, .settings = std::move(settings)});
    m_sources.push_back({.scheme = std::move(scheme)});
    return m_sources.size() - 1;
}

std::vector<size_t> RuleResolution::search(size_t rule, std::string_view source, Pattern::Anchor anchor,
                                           std::optional<std::span<const size_t>> among) {
    m_sources[rule].pattern = source;
    m_sources[rule].anchor = anchor;
    // Each may take seconds to be found out.
    constexpr int kMaxRunaways = 8;
    if (m_runaways == kMaxRunaways) {
        m_result.rules[rule].ranAway = true;
        m_result.rules[rule].problem =
            concat("it was not tried: the limit of ", kMaxRunaways, " runaway patterns was reached");
        return {};
    }
    const Pattern pattern(source, anchor);
    try {
        const auto layerAt = [&](size_t place) { return among ? (*among)[place] : place; };
        std::vector<size_t> hits =
            pattern.select(among ? among->size() : layers().size(),
                           [&](size_t place) -> std::string_view { return layers()[layerAt(place)].name; });
        std::ranges::transform(hits, hits.begin(), layerAt);
        return hits;
    } catch (const Error& error) {
        m_result.rules[rule].ranAway = pattern.problem().empty();
        m_runaways += m_result.rules[rule].ranAway ? 1 : 0;
        m_result.rules[rule].problem = error.what();
        return {};
    }
}

void RuleResolution::apply(size_t rule, const std::vector<size_t>& layers) {
    m_sources[rule].hits = layers;
    m_result.rules[rule].matches = layers.size();
    for (const size_t hit : layers) {
        LayerOverride& layer = m_result.layers[hit];
        if (layer.rule) {
            layer.losers.push_back(rule);
            continue;
        }
        const DeclaredScheme& scheme = m_sources[rule].scheme;
        layer.rule = rule;
        layer.isOverridden = (scheme.isQuantized() || layer.declared.isQuantized()) && scheme != layer.declared;
        layer.declared = scheme;
        ++m_result.rules[rule].wins;
    }
}

Overrides RuleResolution::finish(bool isPartial) {
    m_result.isPartial = isPartial;
    if (m_result.dialect == Dialect::ExtraConfig)
        findExpansions();
    std::vector<bool> isExpanded(ruleCount());
    for (const Rule& rule : m_result.rules) {
        if (rule.expandedFrom)
            isExpanded[*rule.expandedFrom] = true;
    }
    for (size_t rule = 0; rule < ruleCount(); ++rule)
        judge(rule, isExpanded[rule]);
    addCosts();
    return std::move(m_result);
}

/// auto-round saves a pattern and, before it, the names that it matched.
void RuleResolution::findExpansions() {
    for (LayerOverride& layer : m_result.layers) {
        if (!layer.rule || m_result.rules[*layer.rule].isPattern)
            continue;
        const auto source = std::ranges::find_if(
            layer.losers, [&](size_t loser) { return m_sources[loser].scheme.loadsLike(layer.declared); });
        if (source != layer.losers.end()) {
            m_result.rules[*layer.rule].expandedFrom = *source;
            layer.losers.erase(source);
        }
    }
}

void RuleResolution::judge(size_t index, bool isExpanded) {
    Rule& rule = m_result.rules[index];
    const Source& source = m_sources[index];
    const auto say = [&](Verdict verdict, std::string remark) {
        rule.verdict = verdict;
        rule.remark = std::move(remark);
    };
    const bool changesNothing = !source.scheme.isQuantized() && std::ranges::none_of(source.hits, [&](size_t hit) {
        return m_inScope[hit] || m_result.layers[hit].declared.isQuantized();
    });
    if (!rule.problem.empty())
        say(Verdict::Invalid, rule.problem);
    else if (changesNothing && (rule.matches > 0 || matchesWhatIsNeverQuantized(source)))
        say(Verdict::Harmless, "what it names stays unquantized anyway");
    else if (rule.matches == 0 && m_result.isPartial)
        say(Verdict::Unknown, "it matches none of the layers that the config names");
    else if (rule.matches == 0)
        say(Verdict::Dead, "it matches no linear layer");
    else if (rule.wins == 0 && !isExpanded)
        say(Verdict::Shadowed, m_result.rules[m_result.layers[source.hits.front()].rule.value()].key + " comes first");
    else if (std::string extra = overreachOf(source); !extra.empty())
        say(Verdict::Overreaching, std::move(extra));
}

bool RuleResolution::matchesWhatIsNeverQuantized(const Source& source) const {
    // Configs are often shared by models with and without these parts.
    static const std::vector<std::string> usual{"lm_head",
                                                "model.embed_tokens",
                                                "mtp.fc",
                                                "mtp.layers.0.mlp",
                                                "model.visual.merger",
                                                "model.vision_tower",
                                                "model.vision_model",
                                                "model.audio_tower",
                                                "multi_modal_projector",
                                                "model.layers.0.mlp.gate"};
    const auto isIn = [pattern = Pattern(source.pattern, source.anchor)](const std::vector<std::string>& names) {
        return !pattern.select(names.size(), [&](size_t i) -> std::string_view { return names[i]; }).empty();
    };
    try {
        return source.pattern.starts_with("mtp.") || isIn(usual) || isIn(m_modules.others);
    } catch (const Error&) {
        return false;
    }
}

std::string RuleResolution::overreachOf(const Source& source) const {
    try {
        for (const std::string& narrower : narrowerReadings(source.pattern)) {
            const Pattern meant(narrower, source.anchor);
            std::vector<size_t> extra = source.hits;
            std::erase_if(extra, [&](size_t hit) { return meant.matches(layers()[hit].name); });
            const auto isMeant = [&](const std::string& name) { return meant.matches(name); };
            if (!extra.empty() && (extra.size() < source.hits.size() || std::ranges::any_of(m_modules.others, isMeant)))
                return concat("it also takes ", layers()[extra.front()].name,
                              extra.size() > 1 ? concat(" and ", extra.size() - 1, " more") : "");
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a pattern that nearly runs away gets no second opinion
    }
    return {};
}

void RuleResolution::addCosts() {
    double defaultBytes = 0;
    double defaultWeights = 0;
    for (size_t i = 0; i < m_inScope.size(); ++i) {
        const LinearLayer& layer = layers()[i];
        if (m_result.layers[i].declared == m_result.defaults && layer.stored.bits == m_result.defaults.bits) {
            defaultBytes += static_cast<double>(layer.bytes);
            defaultWeights += static_cast<double>(layer.weights);
        }
    }
    const double usualSize = defaultWeights > 0 ? defaultBytes / defaultWeights : m_result.defaults.bits / 8.0;
    for (size_t i = 0; i < m_inScope.size(); ++i) {
        const LayerOverride& layer = m_result.layers[i];
        if (!layer.rule || layers()[i].weights == 0)
            continue;
        const double without = static_cast<double>(layers()[i].weights) * (m_inScope[i] ? usualSize : 2);
        std::optional<int64_t>& cost = m_result.rules[*layer.rule].costBytes;
        cost = cost.value_or(0) +
               (layer.isOverridden ? static_cast<int64_t>(layers()[i].bytes) - std::llround(without) : 0);
    }
}

} // namespace ql
