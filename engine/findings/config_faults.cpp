// config-mismatch, fused-group-conflict, dead-rule and shadowed-rule.

#include "engine/containers/stored_tensor.h"
#include "engine/findings/inspection.h"

#include <map>
#include <set>

namespace ql {
namespace {

using Layers = std::vector<const LayerOverride*>;

TensorIds tensorsOf(const Inspection& model, const Layers& layers) {
    std::set<std::string_view> names;
    for (const LayerOverride* layer : layers)
        names.insert(layer->layer);
    return model.where([&](const TensorRecord& record, const Entry& entry) {
        return names.contains(withoutSuffix(record.nameIn(entry), ".weight"));
    });
}

std::string named(const Layers& layers) {
    return concat(layers.front()->layer, layers.size() > 1 ? " and " + counted(layers.size() - 1, "more layer") : "");
}

void findMismatches(Inspection& model) {
    const Overrides& overrides = *model.info.overrides;
    std::map<std::pair<std::string, std::string>, Layers> groups;
    for (const LayerOverride& layer : overrides.layers) {
        if (layer.contradictsStorage())
            groups[{layer.declared.brief(), layer.stored().value().brief()}].push_back(&layer);
    }
    for (const auto& [schemes, layers] : groups) {
        const LayerOverride& first = *layers.front();
        model.add(
            FindingCode::ConfigMismatch, Severity::Error, tensorsOf(model, layers),
            concat("The config declares ", schemes.first, " for ", named(layers), ", but what is stored is ",
                   schemes.second),
            concat("A loader will fail on the shapes, or leave these layers at random. ",
                   !first.stored().value().isQuantized()
                       ? "If the quantizer skipped them, list them as unquantized in the config; or quantize again."
                       : concat("Check that the config is this run's, and that the quantizer and the loader read ",
                                first.rule ? "the rule " + overrides.rules[*first.rule].key : "the rules",
                                " alike; or give these layers entries under their exact names.")));
    }
}

void findConflicts(Inspection& model) {
    Layers layers;
    for (const LayerOverride& layer : model.info.overrides->layers) {
        if (!layer.fusedConflict.empty())
            layers.push_back(&layer);
    }
    if (!layers.empty())
        model.add(
            FindingCode::FusedGroupConflict, Severity::Warning, tensorsOf(model, layers),
            concat("Fused groups differ within themselves, in ", named(layers), ": ", layers.front()->fusedConflict),
            "vLLM and SGLang load q, k and v, gate and up, and a block's experts as one matrix, and will "
            "refuse the model. Give all members of each group the same scheme.");
}

void findIdleRules(Inspection& model) {
    for (const Verdict verdict : {Verdict::Invalid, Verdict::Dead, Verdict::Shadowed}) {
        const std::vector<Rule>& rules = model.info.overrides->rules;
        const auto isIdle = [&](const Rule& rule) { return rule.verdict == verdict && !rule.expandedFrom; };
        const auto first = std::ranges::find_if(rules, isIdle);
        if (first == rules.end())
            continue;
        const auto others = static_cast<size_t>(std::count_if(first + 1, rules.end(), isIdle));
        model.add(
            verdict == Verdict::Shadowed ? FindingCode::ShadowedRule : FindingCode::DeadRule, Severity::Info, {},
            concat("The rule ", first->key, " has no effect: ", first->remark.empty() ? first->problem : first->remark,
                   others > 0 ? concat(" (and ", counted(others, "more rule"), " like it)") : ""),
            verdict == Verdict::Shadowed ? "The first rule to match wins; move it up, or remove it."
                                         : "Check it for a typo, or remove it if it was written for another model.");
    }
}

} // namespace

void findConfigFaults(Inspection& model) {
    findMismatches(model);
    findConflicts(model);
    findIdleRules(model);
}

} // namespace ql
