// wrong-reference and already-quantized: whether the original is what it is taken for.

#include "engine/containers/block_types.h"
#include "engine/findings/inspection.h"
#include "engine/report/coverage.h"
#include "engine/report/metrics.h"

#include <atomic>
#include <cmath>

namespace ql {
namespace {

constexpr std::string_view kRoundedTwice =
    " Quantizing it again adds a second error, which no comparison with it shows. Start from the true original, and "
    "merge any adapter into that.";

/// NF4 has no level between 0.73 and 1 of a block's largest weight, where Q4_0 has its code 1.
bool lacksCodeOne(const Entry& entry) {
    const std::vector<uint64_t>& counts = entry.codeCounts;
    return counts[2] > 100 && 10 * counts[1] < std::min(counts[0], counts[2]);
}

/// Reports that were joined may have been measured against different originals.
bool findOtherOriginal(Inspection& model) {
    std::atomic<size_t> compared = 0;
    const TensorIds differing = model.where([&](const TensorRecord& record, const Entry& entry) {
        const Entry& first = record.candidates.front();
        if (!model.info.isFromResults || !entry.sums || !first.sums || entry.sums->count != first.sums->count)
            return false;
        ++compared;
        return std::abs(entry.sums->referenceSquared - first.sums->referenceSquared) >
               0.01 * first.sums->referenceSquared;
    });
    if (2 * differing.size() <= compared)
        return false;
    model.add(FindingCode::WrongReference, Severity::Error, differing,
              concat("In ", differing.size(), " of ", counted(compared.load(), "tensor"),
                     " the reference that this report was measured against has another energy than the first "
                     "candidate's"),
              "They are of different models, so their errors cannot be compared.");
    return true;
}

bool isWholeAndUnexplained(const Diagnosis& diagnosis) {
    return diagnosis.isDamage() && diagnosis.cause == Cause::Unknown && diagnosis.region.kind == Region::Kind::Whole;
}

/// It has next to nothing of the reference's, where a fine-tune has nearly all.
bool isUnrelated(const Diagnosis& diagnosis) {
    return diagnosis.gain < 0.5;
}

std::string baseNamedBy(const ModelInfo& model) {
    return model.baseModel.empty() ? "" : concat(" It names ", model.baseModel, " as its base.");
}

} // namespace

bool findWrongReference(Inspection& model, Cases& damage) {
    if (model.report.reference && pairsNothing(model.report, model.candidate().value())) {
        model.add(FindingCode::WrongReference, Severity::Error, {},
                  "None of its tensors matches a tensor of the reference",
                  "They are different models, or their names follow conventions that are not known. Use the model that "
                  "this one was made from." +
                      baseNamedBy(model.info));
        return true;
    }
    if (!model.hasOriginal() || findOtherOriginal(model))
        return model.hasOriginal();
    const auto differs = [](const Entry& entry) {
        return entry.diagnoses.empty() ? entry.status == Status::ShapeMismatch
                                       : std::ranges::any_of(entry.diagnoses, isWholeAndUnexplained);
    };
    // Whether most of the tensors that both have, and that pass `test`, differ for no known reason.
    const auto mostDiffer = [&](const std::function<bool(const TensorRecord&, const Entry&)>& test) {
        const TensorIds both = model.where([&](const TensorRecord& record, const Entry& entry) {
            return (entry.status == Status::Ok || entry.status == Status::ShapeMismatch) && test(record, entry);
        });
        return 2 * std::ranges::count_if(both, [&](TensorId tensor) { return differs(model.entry(tensor)); }) >
               std::ssize(both);
    };
    TensorIds differing = model.where([&](const TensorRecord&, const Entry& entry) { return differs(entry); });
    if (differing.size() < 2)
        return false;
    // Quantization hides a fine-tune's changes, but the tensors that it leaves alone show them.
    const auto isPlain = [](const TensorRecord&, const Entry& entry) {
        return entry.storage && !entry.storage->quantized;
    };
    const bool isTuned = mostDiffer(isPlain) && mostDiffer([&](const TensorRecord& record, const Entry& entry) {
                             return isPlain(record, entry) && record.isMatrix();
                         });
    if (!isTuned && !mostDiffer([](const TensorRecord& record, const Entry&) { return record.isMatrix(); }))
        return false;

    // In a relative of the reference, a tensor that is unrelated or has a clearly damaged part is a fault of its own.
    const Cases whole = model.diagnosed(isWholeAndUnexplained);
    const auto unrelated = std::ranges::count_if(whole, [](const Case& own) { return isUnrelated(*own.diagnosis); });
    const bool isRelative = 2 * (std::ssize(whole) - unrelated) > std::ssize(differing);
    std::erase_if(damage, [&](const Case& own) {
        const Diagnosis& diagnosis = *own.diagnosis;
        const bool standsOut = diagnosis.region.kind == Region::Kind::Whole
                                   ? isUnrelated(diagnosis)
                                   : diagnosis.excess >= Diagnosis::kBeyondDoubt;
        return diagnosis.cause == Cause::Unknown && !(isRelative && standsOut);
    });
    Totals totals;
    for (const TensorId tensor : differing)
        totals.add(model.entry(tensor));
    const std::optional<double> error = metric("relative_l2").of(totals);
    model.add(FindingCode::WrongReference, Severity::Error, differing,
              concat(counted(differing.size(), "tensor"),
                     " differ from the reference's throughout, far more than their formats explain",
                     error && std::isfinite(*error) ? concat(" (relative L2 ", shortNumber(*error), ")") : ""),
              concat("The cause is unknown: no fault that can be undone fits. ",
                     isRelative ? "A fine-tune or another revision of the reference looks like this. Use the very "
                                  "model that this one was made from, or give the adapter that was merged."
                                : "Another model looks like this, and so does one that was rotated as a whole or "
                                  "packed wrongly. Use the model that it was made from.",
                     baseNamedBy(model.info)));
    return true;
}

void findEarlierQuantization(Inspection& model) {
    const auto isSampled = [](const TensorRecord& record, const Entry& entry) {
        return entry.basis == Basis::Weights && record.place.block && record.place.expert.value_or(0) < 2 &&
               record.isMatrix();
    };
    for (const Symptom symptom : {Symptom::Nf4Levels, Symptom::FewLevels}) {
        const Cases cases = model.diagnosed(symptom);
        const TensorIds tensors = tensorsOf(cases);
        if (tensors.empty() || 4 * tensors.size() < model.where(isSampled).size() ||
            model.hasFinding(FindingCode::AlreadyQuantized))
            continue;
        model.add(
            FindingCode::AlreadyQuantized, Severity::Warning, tensors,
            concat("Although they are stored at full width, the weights of ", model.named(tensors),
                   symptom == Symptom::Nf4Levels
                       ? " lie on the 16 levels of NF4"
                       : concat(" take as few values as ", shortNumber(cases.front().diagnosis->amount),
                                "-bit codes give")),
            concat(symptom == Symptom::Nf4Levels
                       ? "Loading a model in 4 bits and saving it again leaves this, as merging a QLoRA adapter can."
                       : "Decoding a quantized model leaves this.",
                   kRoundedTwice));
    }

    TensorIds tensors = model.where([](const TensorRecord&, const Entry& entry) {
        return entry.storage && entry.storage->ggmlType == ggmlTypeNamed("Q4_0") && entry.codeCounts.size() == 16;
    });
    const size_t all = tensors.size();
    std::erase_if(tensors, [&](TensorId tensor) { return !lacksCodeOne(model.entry(tensor)); });
    if (2 * tensors.size() > all && !model.report.isDifference() && !model.hasFinding(FindingCode::AlreadyQuantized))
        model.add(
            FindingCode::AlreadyQuantized, Severity::Warning, tensors,
            concat("Code 1 is all but empty in ", tensors.size(), " of ", counted(all, "Q4_0 tensor"),
                   ", where sound weights put 1.5% of theirs"),
            concat("That is the gap between NF4's two highest levels, so "
                   "the 16-bit original had been through NF4, as merging a QLoRA adapter can do. The Q4_0 step is not "
                   "at fault.",
                   kRoundedTwice));
}

} // namespace ql
