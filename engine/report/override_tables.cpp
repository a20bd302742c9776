#include "engine/report/override_tables.h"

#include "engine/core/text.h"

#include <set>

namespace ql {

std::string describeOverrides(const Overrides& overrides) {
    const auto count = [&](auto holds) { return std::ranges::count_if(overrides.layers, holds); };
    const std::string layers = counted(overrides.layers.size(), "linear layer");
    if (overrides.dialect == Dialect::None)
        return concat("Not quantized: ", layers, " and no rules.");
    if (overrides.dialect == Dialect::StoredTypes)
        return concat("Mostly ", overrides.defaults.brief(), "; ", count(&LayerOverride::isOverridden), " of ", layers,
                      " have another type. The rules are read off the tensors",
                      overrides.lacksConfig ? ": the config has lost its own." : ".");
    std::string text = concat("Default: ", overrides.defaults.text(), ". ", overrides.rules.size(),
                              overrides.rules.size() == 1 ? " entry in " : " entries in ",
                              kDialectNames.at(static_cast<size_t>(overrides.dialect)), "; ");
    text += overrides.isPartial ? concat("they name ", layers, ". Without the model, other layers are unknown.")
                                : concat(count(&LayerOverride::isOverridden), " of ", layers, " overridden.");
    if (const auto wrong = count(&LayerOverride::contradictsStorage); wrong > 0)
        text += concat(" ", wrong, " not stored as declared.");
    if (const auto troubled = count(&LayerOverride::troublesServers); troubled > 0)
        text += concat(" ", troubled, " would not load as declared in vLLM or SGLang.");
    for (const Refusal& refusal : overrides.refusals)
        text += concat(" ", refusal.text(), ".");
    return text;
}

std::string costText(std::optional<int64_t> bytes) {
    if (!bytes || *bytes == 0)
        return bytes ? "0" : "";
    return concat(*bytes > 0 ? "+" : "−", humanBytes(static_cast<uint64_t>(std::abs(*bytes))));
}

TextTable rulesTable(const std::vector<RuleFamily>& families) {
    TextTable table{{{"Rule"}, {"Settings"}, {"Matches", true}, {"Applies to", true}, {"Cost", true}, {"Remark"}}, {}};
    for (const auto& [rule, members] : families) {
        table.rows.push_back({rule.key, rule.settings, std::to_string(rule.matches), std::to_string(rule.wins),
                              costText(rule.costBytes),
                              rule.verdict == Verdict::Fine || rule.verdict == Verdict::Invalid
                                  ? (rule.problem.empty() ? rule.remark : rule.problem)
                                  : concat(kVerdictNames.at(static_cast<size_t>(rule.verdict)), ": ", rule.remark)});
    }
    return table;
}

TextTable auditTable(const Overrides& overrides) {
    struct Trouble {
        const LayerOverride* first;
        std::set<int> blocks;
    };
    std::map<std::array<std::string, 4>, Trouble> troubles;
    for (const LayerOverride& layer : overrides.layers) {
        const NameParts place =
            layer.contradictsStorage() || layer.troublesServers() ? splitName(layer.layer) : NameParts();
        for (const std::string& what :
             {layer.contradictsStorage() ? "stored as " + layer.stored().value().text() : "", layer.serversText()}) {
            if (!what.empty())
                troubles.try_emplace({what, place.stack, place.kind, layer.declared.text()}, Trouble{&layer, {}})
                    .first->second.blocks.insert(place.block.value_or(0));
        }
    }
    TextTable table{{{"Layer"}, {"Declared"}, {"But"}}, {}};
    for (const auto& [key, trouble] : troubles) {
        const auto& [what, stack, kind, declared] = key;
        table.rows.push_back(
            {trouble.blocks.size() == 1
                 ? trouble.first->layer
                 : concat(stack, ".{", rangesText({trouble.blocks.begin(), trouble.blocks.end()}), "}.", kind),
             declared, what});
    }
    return table;
}

std::string winnerOf(const Overrides& overrides, const LayerOverride& layer) {
    if (!layer.rule || overrides.dialect == Dialect::StoredTypes)
        return {};
    const Rule& rule = overrides.rules[overrides.rules[*layer.rule].expandedFrom.value_or(*layer.rule)];
    return rule.isPattern ? rule.key : "its own name";
}

std::string losersOf(const Overrides& overrides, const LayerOverride& layer) {
    std::vector<std::string_view> keys;
    for (const size_t loser : layer.losers)
        keys.emplace_back(overrides.rules[loser].key);
    return join(keys, ", ");
}

std::string describeLayer(const Overrides& overrides, const LayerOverride& layer) {
    std::string text = concat(layer.layer, "\nDeclared: ", layer.declared.text());
    if (layer.stored())
        text +=
            concat("\nStored: ", layer.stored()->text(), layer.contradictsStorage() ? ", which contradicts that" : "");
    for (const auto& [title, words] : {std::pair{"\nRule: ", winnerOf(overrides, layer)},
                                       {"\nLost: ", losersOf(overrides, layer)},
                                       {"\n", layer.serversText()}})
        text += words.empty() ? "" : title + words;
    return text;
}

} // namespace ql
