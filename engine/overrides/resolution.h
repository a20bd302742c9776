#pragma once

#include "engine/core/pattern.h"
#include "engine/overrides/resolver.h"

#include <functional>
#include <span>
#include <unordered_map>

namespace ql {

/// What all dialects share: layers in or out of scope, and rules of which the first to reach a layer wins it.
class RuleResolution {
public:
    RuleResolution(const Modules& modules, Dialect dialect, DeclaredScheme defaults);

    [[nodiscard]] const std::vector<LinearLayer>& layers() const { return m_modules.linear; }
    [[nodiscard]] const DeclaredScheme& defaults() const { return m_result.defaults; }
    [[nodiscard]] DeclaredScheme unquantized() const;
    [[nodiscard]] std::optional<size_t> layerNamed(std::string_view name) const;
    [[nodiscard]] bool isInScope(size_t layer) const { return m_inScope[layer]; }
    [[nodiscard]] Rule& rule(size_t index) { return m_result.rules[index]; }
    [[nodiscard]] size_t ruleCount() const { return m_result.rules.size(); }

    /// These layers get the defaults, and the others stay unquantized. Call it before applying rules.
    void setScope(const std::function<bool(const LinearLayer&)>& isInScope);
    /// The same with a flag for each layer.
    void setScope(std::vector<bool> inScope);
    size_t addRule(std::string key, bool isPattern, std::string settings, DeclaredScheme scheme);
    /// The layers that `source` matches, of all or of those `among`. What is wrong with it is noted on the rule.
    std::vector<size_t> search(size_t rule, std::string_view source, Pattern::Anchor anchor = Pattern::Anchor::Anywhere,
                               std::optional<std::span<const size_t>> among = std::nullopt);
    void apply(size_t rule, const std::vector<size_t>& layers);

    /// Gives each rule its verdict and its cost.
    Overrides finish(bool isPartial);

private:
    struct Source {
        DeclaredScheme scheme;
        std::string pattern;
        Pattern::Anchor anchor = Pattern::Anchor::Anywhere;
        std::vector<size_t> hits;
    };

    void findExpansions();
    void judge(size_t index, bool isExpanded);
    [[nodiscard]] bool matchesWhatIsNeverQuantized(const Source& source) const;
    [[nodiscard]] std::string overreachOf(const Source& source) const;
    void addCosts();

    const Modules& m_modules;
    mutable std::unordered_map<std::string_view, size_t> m_indexOfName; ///< filled when first needed
    std::vector<bool> m_inScope;
    std::vector<Source> m_sources; ///< one per rule
    int m_runaways = 0;
    Overrides m_result;
};

} // namespace ql
