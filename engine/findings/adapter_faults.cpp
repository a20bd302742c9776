// lora-not-applied and empty-adapter.

#include "engine/containers/stored_tensor.h"
#include "engine/findings/inspection.h"
#include "engine/report/metrics.h"

#include <cmath>

namespace ql {
namespace {

constexpr double kTolerance = 0.25;

double retainedIn(const Totals& totals) {
    return metric("delta_retained").of(totals).value_or(1);
}

/// Rounding noise that happens to point along the change moves the share by about this much.
double noiseOf(const Totals& totals) {
    return totals.delta.squared > 0
               ? std::sqrt(totals.sums.squaredError / static_cast<double>(totals.sums.count) / totals.delta.squared)
               : 0;
}

bool isFarFromOne(const Totals& totals) {
    return std::abs(retainedIn(totals) - 1) > std::max(kTolerance, 4 * noiseOf(totals));
}

enum class MergeFault : uint8_t { NotMerged, MergedTwice, RootIgnored, RootApplied, LostInRounding, OtherScale };

/// What the retained share points to.
MergeFault faultOf(const Totals& totals) {
    const double retained = retainedIn(totals);
    const auto isNear = [&](double value) {
        return std::abs(retained - value) < std::max(0.1 * value, 0.03) + 3 * noiseOf(totals);
    };
    const double root = std::sqrt(static_cast<double>(totals.delta.rank));
    // A step of bfloat16 is about 1/200 of a weight, and a change below half a step is rounded away.
    const bool isBelowRounding = totals.delta.squared < totals.sums.referenceSquared / (400.0 * 400.0);
    if (totals.isExact() ? !isBelowRounding : isNear(0) && !isBelowRounding)
        return MergeFault::NotMerged;
    if (isNear(2))
        return MergeFault::MergedTwice;
    if (root > 1 && (isNear(1 / root) || isNear(root)))
        return retained < 1 ? MergeFault::RootIgnored : MergeFault::RootApplied;
    return retained < 1 && isBelowRounding ? MergeFault::LostInRounding : MergeFault::OtherScale;
}

std::string explain(MergeFault fault) {
    switch (fault) {
    case MergeFault::NotMerged:
        return "The adapter was not merged, or this model was made from the base. Merge it, and save the result of the "
               "merge.";
    case MergeFault::MergedTwice:
        return "The adapter was merged twice, or its alpha was doubled. Merge it once, into a fresh copy of the base.";
    case MergeFault::RootIgnored:
    case MergeFault::RootApplied:
        return concat("The scale is wrong by the root of the rank: use_rslora was ",
                      fault == MergeFault::RootIgnored ? "ignored" : "applied wrongly",
                      ". Merge with PEFT, or with the scale that it uses.");
    case MergeFault::LostInRounding:
        return "The change is smaller than the steps of a 16-bit float, so that rounding lost it, if it was merged at "
               "all. Merge in float32, or serve the adapter unmerged.";
    default:
        return "It was merged with the wrong scale. Check alpha, alpha_pattern and any strength that the merge was "
               "given.";
    }
}

/// A merge report counts the modules that it was given, and those that it merged.
void findSkippedModules(Inspection& model) {
    const auto countOf = [&](const char* key) { return parseIndex(valueOf(model.info.metadata, key).value_or("")); };
    if (const auto applied = countOf("applied_module_count"); applied && applied < countOf("lora_module_count"))
        model.add(FindingCode::LoraNotApplied, Severity::Warning, {},
                  concat("Only ", *applied, " of the adapter's ", countOf("lora_module_count").value_or(0),
                         " modules were merged"),
                  "Check that the others have the base model's names, and merge again into the model that it "
                  "was trained on.");
}

/// LoRA starts with B = 0, so a module that changes nothing was never trained, or not saved.
void findEmptyModules(Inspection& model) {
    const TensorIds modules = model.where(
        [](const TensorRecord&, const Entry& entry) { return entry.delta->rank > 0 && entry.delta->count > 0; });
    TensorIds empty = modules;
    std::erase_if(empty, [&](TensorId tensor) { return model.entry(tensor).delta->peak != 0; });
    if (empty.empty())
        return;
    const bool isAll = empty.size() == modules.size();
    model.add(FindingCode::EmptyAdapter, isAll ? Severity::Error : Severity::Warning, empty,
              concat("The adapter's change is all zeros in ",
                     isAll ? "every module" : concat(empty.size(), " of ", counted(modules.size(), "module")), ": ",
                     model.named(empty)),
              "One of their two factors is zero, as B is before training. Check that these modules were trained, and "
              "that the trained weights were the ones saved.");
}

} // namespace

void findAdapterFaults(Inspection& model) {
    findSkippedModules(model);
    findEmptyModules(model);
    const TensorIds adapted =
        model.where([](const TensorRecord&, const Entry& entry) { return static_cast<bool>(entry.delta); });
    if (adapted.empty() && !model.report.adapter.empty() &&
        !model.where([](const TensorRecord&, const Entry& entry) { return entry.basis == Basis::Weights; }).empty())
        model.add(FindingCode::LoraNotApplied, Severity::Warning, {},
                  "None of the adapter's modules fits a tensor of the reference",
                  "Check whether it was trained on another "
                  "model, or on one with other names; use that as the reference.");
    Totals all;
    TensorIds tensors;
    for (const TensorId tensor : adapted) {
        all.add(model.entry(tensor));
        if (isFarFromOne(Totals(model.entry(tensor))))
            tensors.push_back(tensor);
    }
    // Under quantization noise, all modules together may show what none does alone.
    if (tensors.empty() && all.sums.count > 0 && isFarFromOne(all))
        tensors = adapted;
    for (const TensorIds& group : groupedBy(tensors, [&](TensorId tensor) {
             return tensors.size() == adapted.size() ? MergeFault::OtherScale : faultOf(Totals(model.entry(tensor)));
         })) {
        Totals totals;
        for (const TensorId tensor : group)
            totals.add(model.entry(tensor));
        if (totals.delta.rank == 0) // ranks differ, so the first speaks for all
            totals = Totals(model.entry(group.front()));
        model.add(FindingCode::LoraNotApplied, Severity::Warning, group,
                  concat("In ", model.named(group), " the model has ",
                         fixedNumber(std::abs(retainedIn(totals)) < 0.005 ? 0 : retainedIn(totals), 2),
                         " times the adapter's change, where it should have 1"),
                  explain(faultOf(totals)));
    }
}

} // namespace ql
