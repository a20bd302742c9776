// config-mismatch, missing-companion, dead-rule and shadowed-rule.

#include "engine/containers/stored_tensor.h"
#include "engine/findings/layer_faults.h"

#include <set>

namespace ql {
namespace {

bool isStoredPlain(const LayerOverride* layer) {
    return layer->storedBits >= DeclaredScheme::kUnquantizedBits;
}

/// Some servers look at the tensors, or match a rule more widely, and so come out right where the config is wrong.
bool loadsAsStored(const LayerOverride& layer, Server server) {
    const auto reading = std::ranges::find(layer.readings, server, &ServerReading::server);
    return reading != layer.readings.end() && reading->scheme &&
           !LayerOverride{
               .declared = *reading->scheme, .storedBits = layer.storedBits, .storedGroupSize = layer.storedGroupSize}
                .contradictsStorage();
}

/// Who goes wrong on `layers`, and who does not.
std::string consequenceFor(const Layers& layers) {
    std::vector<std::string_view> spared;
    for (const Server server : {Server::Vllm, Server::Sglang}) {
        if (std::ranges::all_of(layers, [&](const LayerOverride* layer) { return loadsAsStored(*layer, server); }))
            spared.push_back(serverName(server));
    }
    if (spared.empty())
        return "A loader will fail on the shapes, or leave these layers at random. ";
    return concat("A loader that goes by the config alone will fail on the shapes, or leave these layers at random, "
                  "though ",
                  join(spared, " and "), " will load them as they are stored. ");
}

/// The config of a quantized model was kept with its weights at full width, as after a merge. Returns true if so.
bool findLeftoverConfig(Inspection& model, const Layers& wrong) {
    const Overrides& overrides = *model.info.overrides;
    if (wrong.empty() || model.info.quantized || !std::ranges::all_of(wrong, isStoredPlain))
        return false;
    model.add(FindingCode::ConfigMismatch, Severity::Error, tensorsOf(model, wrong),
              concat("The config declares ", overrides.method.empty() ? "" : overrides.method + " ",
                     wrong.front()->declared.brief(), " for ", named(wrong), ", but no layer is stored quantized"),
              "Loaders take the model for a quantized one, and fail on the shapes or leave these layers at random. "
              "If it was merged or dequantized, remove the quantization config; else upload the quantized weights.");
    return true;
}

void findMismatches(Inspection& model) {
    const Overrides& overrides = *model.info.overrides;
    const Layers wrong = layersWhere(model, [&](const LayerOverride& layer) {
        // ModelOpt's models have no loader but the servers.
        const bool isServed = overrides.dialect == Dialect::ExcludeModules && loadsAsStored(layer, Server::Vllm) &&
                              loadsAsStored(layer, Server::Sglang);
        return layer.contradictsStorage() && !isServed;
    });
    if (findLeftoverConfig(model, wrong))
        return;
    const auto schemesOf = [](const LayerOverride* layer) {
        return std::pair(layer->declared.brief(), layer->stored().value().brief());
    };
    for (const Layers& layers : groupedBy(wrong, schemesOf)) {
        const LayerOverride& first = *layers.front();
        const auto [declared, stored] = schemesOf(&first);
        const std::string rules = first.rule ? "the rule " + overrides.rules[*first.rule].key : "the rules";
        const std::string remedy =
            isStoredPlain(&first)
                ? "If the quantizer skipped them, list them as unquantized in the config; or quantize again."
                : concat("Check that the config is this run's, and that the quantizer and the loader read ", rules,
                         " alike; or give these layers entries under their exact names.");
        model.add(FindingCode::ConfigMismatch, Severity::Error, tensorsOf(model, layers),
                  concat("The config declares ", declared, " for ", named(layers), ", but what is stored is ", stored),
                  consequenceFor(layers) + remedy);
    }
}

void findLostConfig(Inspection& model) {
    if (!model.info.overrides->lacksConfig)
        return;
    // Without the config, some formats cannot be read either.
    const Layers packed = layersWhere(model, [](const LayerOverride& layer) { return !isStoredPlain(&layer); });
    if (!packed.empty())
        model.add(
            FindingCode::ConfigMismatch, Severity::Error, tensorsOf(model, packed),
            concat("config.json has no quantization config, but the weights of ", named(packed), " are quantized"),
            "transformers builds plain layers for them, which it leaves at random or fills with bare codes. "
            "Restore quantization_config from the config.json that the quantizer wrote.");
}

void findMissingCompanions(Inspection& model) {
    const Layers lacking =
        layersWhere(model, [](const LayerOverride& layer) { return !layer.missingCompanions.empty(); });
    for (const Layers& layers : groupedBy(lacking, [](const LayerOverride* own) { return own->missingCompanions; })) {
        model.add(FindingCode::MissingCompanion, Severity::Error, tensorsOf(model, layers),
                  concat("No ", join(layers.front()->missingCompanions, " or "), " is stored for ", named(layers),
                         ", though the config calls for it and other layers of that format have it"),
                  "A loader fails, or computes with a value that was never set. A quantizer can leave out the scales "
                  "of an expert that its calibration never reached; calibrate again with more varied data. Otherwise "
                  "check any script that filtered or resharded the tensors.");
    }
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
    findLostConfig(model);
    findMissingCompanions(model);
    findServerFaults(model);
    findIdleRules(model);
}

} // namespace ql
