// config-mismatch, missing-companion, dead-rule, shadowed-rule and type-fallback.

#include "engine/containers/stored_tensor.h"
#include "engine/findings/layer_faults.h"
#include "engine/report/metrics.h"
#include "engine/report/model_facts.h"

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

/// The recipe of llama-quantize, if its types need rows that 256 divides.
std::string superBlockRecipeOf(const ModelInfo& model) {
    const std::string type = ggufFileTypeOf(model);
    const bool isKQuant = type.starts_with('Q') && type.contains("_K");
    const bool isIQuant = type.starts_with("IQ") && type != "IQ4_NL";
    return isKQuant || isIQuant || type.starts_with("TQ") ? type : "";
}

/// Whether llama-quantize would fall back to this storage for rows of `width`.
bool isFallback(const Storage& storage, int64_t width) {
    constexpr std::array kTypes{ggmlTypeNamed("Q4_0"), ggmlTypeNamed("IQ4_NL"), ggmlTypeNamed("Q5_0"),
                                ggmlTypeNamed("Q5_1"), ggmlTypeNamed("Q8_0")};
    if (storage.ggmlType)
        return width % 256 != 0 && std::ranges::contains(kTypes, *storage.ggmlType);
    return width % 32 != 0 && storage.dtype == describe(DType::F16).torchName;
}

void findFallbacks(Inspection& model) {
    const std::string recipe = superBlockRecipeOf(model.info);
    if (recipe.empty())
        return;
    const TensorIds tensors = model.where([&](const TensorRecord& record, const Entry& entry) {
        if (!record.shape || squeezed(*record.shape).size() != 2 || !entry.storage || contains(record.name, "conv"))
            return false;
        const int64_t width =
            hasStep(entry.steps, Step::Kind::Transposed) ? record.shape->front() : record.shape->back();
        return isFallback(*entry.storage, width);
    });
    if (tensors.empty())
        return;
    std::set<std::string> types;
    Totals totals;
    for (const TensorId tensor : tensors) {
        types.insert(model.entry(tensor).storage->format);
        totals.add(model.entry(tensor));
    }
    model.add(FindingCode::TypeFallback, Severity::Info, tensors,
              concat("The file is called ", recipe, ", but ", counted(tensors.size(), "tensor"),
                     model.info.weights > 0 ? concat(" with ",
                                                     percent(static_cast<double>(totals.storedWeights) /
                                                             static_cast<double>(model.info.weights)),
                                                     " of the weights")
                                            : "",
                     " fell back to ", join(types, ", "),
                     model.info.bitsPerWeight()
                         ? concat(", which brings it to ", fixedNumber(model.info.bitsPerWeight().value_or(0), 2),
                                  " bits per weight")
                         : ""),
              "Its own types need rows that 256 divides, and these are not. Nothing is broken; for a smaller file, "
              "choose among the types of 32 weights, such as IQ4_NL, or plan one.");
}

} // namespace

void findConfigFaults(Inspection& model) {
    findMismatches(model);
    findLostConfig(model);
    findMissingCompanions(model);
    findServerFaults(model);
    findIdleRules(model);
    findFallbacks(model);
}

} // namespace ql
