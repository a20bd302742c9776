// zero-point-convention, unexplained-error, outlier-weight and outlier-tensor.

#include "engine/core/threads.h"
#include "engine/findings/inspection.h"
#include "engine/report/metrics.h"

#include <cmath>
#include <set>

namespace ql {
namespace {

double errorOf(const Entry& entry) {
    static const Metric& relativeL2 = metric("relative_l2");
    const double error = relativeL2.of(entry).value_or(0);
    return std::isnan(error) ? 0 : error;
}

bool isGptq(const Entry& entry) {
    return entry.storage && entry.storage->layout == Layout::Gptq;
}

std::string explainSwap(const TensorRecord& record, const Entry& entry) {
    const Diagnosis& diagnosis = *entry.diagnosis;
    if (entry.isTied())
        return concat("The model does not store it, so that its loader uses ", diagnosis.other,
                      " in its place. Most likely tie_word_embeddings is wrong; correct it and export again.");
    const std::string both = record.name + diagnosis.other;
    return concat("It holds the values of ", diagnosis.other, ". ",
                  contains(both, "gate") && contains(both, "up") ? "Gate and up were swapped"
                                                                 : "The two were swapped or misnamed",
                  " when tensors were renamed, split or stacked; correct that mapping and export again.");
}

std::string explainWildWeight(const Entry& entry) {
    const Storage& storage = *entry.storage;
    return storage.quantized && entry.diagnosis->amount > std::ldexp(0.9, storage.bits)
               ? "Most likely a code or zero point overflowed and wrapped around when it was packed, as happens with "
                 "asymmetric schemes; quantize these layers symmetrically."
               : "Most likely bytes were altered on disk or in memory; export the model again, and see whether it "
                 "recurs.";
}

std::string explainUnknown(const TensorRecord& record, const Entry& entry) {

    if (!record.isMatrix() && contains(lowerCase(record.name), "norm"))
        return "If AWQ or SmoothQuant folded scales into it, the layers that it feeds do not make up for them; "
               "otherwise it was fine-tuned. Check the quantizer's mappings for this architecture.";
    return errorOf(entry) < 0.7 ? "No known fault fits. Look at its error map: damage in one part is a bad write, and "
                                  "an even difference is a fine-tune, or an adapter that was merged."
                                : "No known fault fits, and next to nothing of the original is left. Most likely its "
                                  "bytes or its packing are wrong; export it again.";
}

/// The cause, and what to do.
std::string explain(const TensorRecord& record, const Entry& entry) {
    static const std::set<std::string_view> rotary{"q_proj", "k_proj", "attn_q", "attn_k", "wq", "wk"};
    const Diagnosis& diagnosis = *entry.diagnosis;
    if (hasDoubtfulWeights(entry))
        return concat("Most likely the cause is this: ", entry.message(),
                      ". Quantize symmetrically, or export as GPTQ v2.");
    switch (diagnosis.cause) {
    case Cause::Zeroed:
        return "It is all zeros. Most likely it was never written, its scales are 0, or it was cast to integers; "
               "export it again.";
    case Cause::Scaled:
        return concat("It is the reference times ", shortNumber(diagnosis.amount),
                      ". Most likely a scale was inverted, left out or applied twice; correct the exporter.");
    case Cause::Shifted:
        return concat("It is the reference plus ", shortNumber(diagnosis.amount),
                      ". Most likely a norm's 1 was added where it must not be, or left out; convert again with this "
                      "architecture's own converter.");
    case Cause::InputsScaled:
        return "Each input is multiplied by a factor of its own that nothing before it makes up for. Most likely an "
               "AWQ or SmoothQuant fold was applied on one side only; check the quantizer's mappings for this "
               "architecture.";
    case Cause::OutputsScaled:
        return "Each output is multiplied by a factor of its own that nothing after it makes up for. Most likely its "
               "scales are in the wrong order, or an AWQ fold was applied on one side only; correct the exporter.";
    case Cause::Transposed: return "It is the reference transposed. Swap its axes and export again.";
    case Cause::Swapped: return explainSwap(record, entry);
    case Cause::HalvesSwapped:
        return "Its two halves are swapped. Most likely gate and up were fused in the wrong order; correct that and "
               "export again.";
    case Cause::RowsReordered:
        return std::ranges::any_of(split(record.place.kind, '.'),
                                   [](std::string_view word) { return rotary.contains(word); })
                   ? "Its rows are right, but in another order: q and k were left unpermuted, or permuted where they "
                     "must not be, for the rotary embedding. Convert again with this architecture's own converter."
                   : "Its rows are right, but in another order. Most likely a fused tensor was interleaved or "
                     "regrouped wrongly; convert again with this architecture's own converter.";
    case Cause::ColumnsReordered:
        return "Its columns are right, but in another order. Most likely the activation order or the order of packed "
               "codes was not undone; correct the exporter.";
    case Cause::Rotated:
        return "It is the reference in a rotated basis. Most likely a rotation was applied and not declared, or "
               "declared and not applied; make the layer's description say what was done.";
    case Cause::WildWeights:
        return concat("Most of its weights are sound, but more than 1% are far off. ", explainWildWeight(entry));
    default: return explainUnknown(record, entry);
    }
}

void worstFirst(const Inspection& model, TensorIds& tensors) {
    std::vector<std::pair<double, TensorId>> ranked(tensors.size());
    parallelRuns(ranked.size(), [&](size_t i) { ranked[i] = {-errorOf(model.entry(tensors[i])), tensors[i]}; });
    std::ranges::sort(ranked);
    std::ranges::transform(ranked, tensors.begin(), &std::pair<double, TensorId>::second);
}

void findUnexplained(Inspection& model) {
    // The other side of a fold that is not in the tables differs too.
    const bool mayBeFolded = !model.diagnosed(Cause::UnknownFold).empty();
    const bool hasZeroPointFault = model.hasFinding(FindingCode::ZeroPointConvention);
    const TensorIds tensors = model.where([&](const TensorRecord& record, const Entry& entry) {
        if (!entry.diagnosis || (hasZeroPointFault && isGptq(entry)))
            return false;
        const Cause cause = entry.diagnosis->cause;
        const bool isProducer = cause == Cause::OutputsScaled || (cause == Cause::Unknown && !record.isMatrix());
        return cause < Cause::WildWeight && cause != Cause::UnknownFold && !(mayBeFolded && isProducer);
    });
    for (TensorIds& group : groupedBy(tensors, [&](TensorId tensor) {
             const Cause cause =
                 hasDoubtfulWeights(model.entry(tensor)) ? Cause::ZeroPoints : model.entry(tensor).diagnosis->cause;
             return concat(static_cast<int>(cause),
                           cause == Cause::Unknown && model.record(tensor).isMatrix() ? "m" : "");
         })) {
        worstFirst(model, group);
        const Entry& entry = model.entry(group.front());
        const std::string seen = !entry.sums ? entry.message()
                                             : concat(model.record(group.front()).name, " has a relative L2 error of ",
                                                      shortNumber(errorOf(entry)), ", where ", entry.storage->format,
                                                      " should give ", shortNumber(entry.diagnosis->expectedError, 2));
        model.add(FindingCode::UnexplainedError, Severity::Error, group,
                  concat(seen, group.size() > 1
                                   ? concat(" (and ", counted(group.size() - 1, "more tensor"), " like it)")
                                   : ""),
                  explain(model.record(group.front()), entry));
    }
    const TensorIds misshapen = model.where([](const TensorRecord& record, const Entry& entry) {
        return entry.status == Status::ShapeMismatch && record.place.block && !entry.diagnosis;
    });
    if (!misshapen.empty())
        model.add(
            FindingCode::UnexplainedError, Severity::Error, misshapen,
            concat("The shape is wrong in ", model.named(misshapen), ": ", model.entry(misshapen.front()).message()),
            "Most likely it was split, fused or packed wrongly; export it again.");
}

void findWildWeights(Inspection& model) {
    TensorIds tensors = model.diagnosed(Cause::WildWeight);
    if (tensors.empty())
        return;
    std::ranges::stable_sort(tensors, std::greater<>(),
                             [&](TensorId tensor) { return model.entry(tensor).diagnosis->amount; });
    const Entry& entry = model.entry(tensors.front());
    const Diagnosis& diagnosis = *entry.diagnosis;
    const WeightError weight = diagnosis.weight.value_or(WeightError());
    const Storage& storage = *entry.storage;
    model
        .add(FindingCode::OutlierWeight, Severity::Warning, tensors,
             concat("Weight [", weight.row, ", ", weight.col, "] of ", model.record(tensors.front()).name, " is ",
                    shortNumber(weight.candidate), " and should be ", shortNumber(weight.reference),
                    storage.quantized ? concat(", which is ", fixedNumber(diagnosis.amount, 0), " steps off") : "",
                    tensors.size() > 1
                        ? concat(" (and ", counted(tensors.size() - 1, "more tensor"), " with such weights)")
                        : ""),
             concat("The bulk of the tensor is sound. ", explainWildWeight(entry)))
        .weight = weight;
}

void findOutlierTensors(Inspection& model) {
    constexpr size_t kLeastPeers = 4;
    constexpr double kOneBit = 2;
    const TensorIds measured = model.where([](const TensorRecord&, const Entry& entry) {
        return entry.storage && entry.storage->quantized && !entry.diagnosis && errorOf(entry) > 0;
    });
    std::vector<std::pair<double, TensorId>> outliers;
    for (TensorIds& peers : groupedBy(measured, [&](TensorId tensor) {
             const NameParts& place = model.record(tensor).place;
             return concat(place.stack, "\n", place.kind, "\n", model.entry(tensor).storage->format);
         })) {
        worstFirst(model, peers);
        const double median = errorOf(model.entry(peers[peers.size() / 2]));
        for (size_t i = 0; peers.size() >= kLeastPeers && errorOf(model.entry(peers[i])) > kOneBit * median; ++i)
            outliers.emplace_back(errorOf(model.entry(peers[i])) / median, peers[i]);
    }
    if (outliers.empty())
        return;
    std::ranges::sort(outliers, std::greater<>());
    TensorIds tensors;
    for (const auto& [ratio, tensor] : outliers)
        tensors.push_back(tensor);
    model.add(FindingCode::OutlierTensor, Severity::Warning, tensors,
              concat(model.record(tensors.front()).name, " has ", shortNumber(outliers.front().first, 2),
                     " times the median error of its kind and format",
                     tensors.size() > 1
                         ? concat(" (and ", counted(tensors.size() - 1, "more tensor"), " over twice theirs)")
                         : ""),
              "Most likely a few large weights stretch its scales. Give it smaller groups or more bits.");
}

} // namespace

void findZeroPointFaults(Inspection& model) {
    const TensorIds shifted = model.diagnosed(Cause::ZeroPoints);
    if (shifted.empty())
        return;
    const TensorIds layers = model.where([](const TensorRecord&, const Entry& entry) {
        return isGptq(entry) && entry.basis == Basis::Weights &&
               (entry.diagnosis || entry.storage->bits == 3 || entry.storage->bits == 4);
    });
    // Without an original the sign is statistical, so that most layers must show it, and more than a few.
    if (!model.hasOriginal() && (2 * shifted.size() <= layers.size() || shifted.size() < 4))
        return;
    const bool isHigh = model.entry(shifted.front()).diagnosis->amount > 0;
    model.add(FindingCode::ZeroPointConvention, Severity::Error, shifted,
              concat("Every weight of ", model.named(shifted), " decodes one step too ", isHigh ? "high" : "low"),
              concat("The zero points are stored ",
                     isHigh ? "minus one, as in GPTQ v1, but the config says v2. Set checkpoint_format to gptq, or "
                              "auto-round's packing_format to auto_round:auto_gptq."
                            : "as they are, as in GPTQ v2, but the config says v1. Set checkpoint_format to gptq_v2, "
                              "or auto-round's packing_format to auto_round."));
}

void findErrors(Inspection& model) {
    if (!model.hasOriginal())
        return;
    findUnexplained(model);
    findWildWeights(model);
    findOutlierTensors(model);
}

} // namespace ql
