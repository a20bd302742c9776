// fused-group-conflict and server-mismatch: what vLLM and SGLang do with a model that its own loader takes.

#include "engine/findings/layer_faults.h"
#include "engine/overrides/fusion.h"

namespace ql {
namespace {

void findConflicts(Inspection& model) {
    const Layers layers = layersWhere(model, [](const LayerOverride& layer) { return !layer.fusedConflict.empty(); });
    if (!layers.empty())
        model.add(
            FindingCode::FusedGroupConflict, Severity::Warning, tensorsOf(model, layers),
            concat("Fused groups differ within themselves, in ", named(layers), ": ", layers.front()->fusedConflict),
            "vLLM and SGLang load q, k and v, gate and up, and a block's experts as one matrix, and will "
            "refuse the model. Give all members of each group the same scheme.");
}

double ratioOf(const Case& own) {
    const double ratio = std::abs(own.diagnosis->amount / own.diagnosis->otherAmount.value_or(1));
    return std::max(ratio, 1 / ratio);
}

void findUnsharedScales(Inspection& model) {
    Cases cases = model.diagnosed(Symptom::UnsharedScale);
    if (cases.empty())
        return;
    std::ranges::stable_sort(cases, std::greater<>(), ratioOf);
    const Diagnosis& worst = *cases.front().diagnosis;
    model.add(FindingCode::FusedGroupConflict, Severity::Warning, tensorsOf(cases),
              concat("The global scale of ", model.record(cases.front().tensor).name, " is ",
                     shortNumber(worst.amount, 4), ", but ", worst.other, " is ",
                     shortNumber(worst.otherAmount.value_or(1), 4), ", a factor of ",
                     shortNumber(ratioOf(cases.front())), andMore(cases.size(), "more layer")),
              "vLLM and SGLang load these layers as one matrix and keep one global scale for it, so that the other "
              "layer comes out scaled by that factor. Quantize again with the global scale shared within each group.");
}

std::string_view adviceOnReading(Dialect dialect, bool isOfExperts) {
    switch (dialect) {
    case Dialect::ExtraConfig:
        return isOfExperts ? "Add an entry with its bits for each block's experts as a whole, such as "
                             "model.layers.0.mlp.experts."
                           : "Give each of these layers an entry under its exact name, with its bits.";
    case Dialect::Dynamic:
        return isOfExperts ? "Give the experts the default scheme: SGLang applies no rule to them, and vLLM only one "
                             "that matches their module, such as model.layers.0.mlp.experts."
                           : "Put exclusions first, and write patterns that match the whole of a name from its start, "
                             "and also the fused names, such as qkv_proj and gate_up_proj.";
    case Dialect::ConfigGroups:
        return "Servers take the first target in the file that fits, and SGLang takes Linear before the members of a "
               "fused module. Put the narrower group first, and let it match the fused names too, such as qkv_proj.";
    default:
        return "List each unquantized layer, and each block's experts as a whole, under its exact name, and remove "
               "entries that are part of other layers' names.";
    }
}

void findOtherReadings(Inspection& model) {
    // A layer that is not stored as declared has a finding already.
    const Layers misread = layersWhere(
        model, [](const LayerOverride& layer) { return !layer.readings.empty() && !layer.contradictsStorage(); });
    const auto isOfExperts = [](const LayerOverride* layer) { return !expertsOf(layer->layer).empty(); };
    const auto causeOf = [&](const LayerOverride* layer) {
        return std::tuple(isOfExperts(layer), layer->readings.front().server, layer->readings.size());
    };
    for (const Layers& layers : groupedBy(misread, causeOf)) {
        const LayerOverride& first = *layers.front();
        model.add(FindingCode::ServerMismatch, Severity::Warning, tensorsOf(model, layers),
                  concat("The config is read otherwise for ", named(layers),
                         ". Its own loader: ", first.declared.text(), "; ", first.serversText()),
                  concat("A server that builds a layer for another scheme fails to load its tensors. ",
                         adviceOnReading(model.info.overrides->dialect, isOfExperts(&first))));
    }
}

void findRefusals(Inspection& model) {
    std::vector<std::string> sentences;
    for (const Refusal& refusal : model.info.overrides->refusals)
        sentences.push_back(refusal.text());
    if (!sentences.empty())
        model.add(FindingCode::ServerMismatch, Severity::Info, {}, join(sentences, ", and "),
                  "Nothing is broken, and the quantizer's own loader is not affected. To serve the model there, "
                  "quantize it again without that setting.");
}

} // namespace

void findServerFaults(Inspection& model) {
    findConflicts(model);
    findUnsharedScales(model);
    findOtherReadings(model);
    findRefusals(model);
}

} // namespace ql
