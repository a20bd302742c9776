// wrong-reference and already-quantized: whether the original is what it is taken for.

#include "engine/containers/block_types.h"
#include "engine/findings/inspection.h"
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

} // namespace

bool findWrongReference(Inspection& model) {
    if (!model.hasOriginal() || findOtherOriginal(model))
        return model.hasOriginal();
    const auto isOther = [](const Entry& entry) {
        return entry.diagnosis ? entry.diagnosis->cause == Cause::Unknown && !hasDoubtfulWeights(entry)
                               : entry.status == Status::ShapeMismatch;
    };
    // Whether most of the tensors that both have, and that pass `test`, differ for no known reason.
    const auto mostDiffer = [&](const std::function<bool(const TensorRecord&, const Entry&)>& test) {
        const TensorIds both = model.where([&](const TensorRecord& record, const Entry& entry) {
            return (entry.status == Status::Ok || entry.status == Status::ShapeMismatch) && test(record, entry);
        });
        const auto differing =
            std::ranges::count_if(both, [&](TensorId tensor) { return isOther(model.entry(tensor)); });
        return 2 * differing > std::ssize(both);
    };
    const auto isMatrix = [](const TensorRecord& record, const Entry&) { return record.isMatrix(); };
    const auto isPlain = [](const TensorRecord&, const Entry& entry) {
        return entry.storage && !entry.storage->quantized;
    };
    const TensorIds differing = model.where([&](const TensorRecord&, const Entry& entry) { return isOther(entry); });
    const bool sharesNothing = model
                                   .where([](const TensorRecord&, const Entry& entry) {
                                       return entry.status == Status::Ok || isFailure(entry.status);
                                   })
                                   .empty();
    if (!sharesNothing && differing.size() < 2)
        return false;
    // Quantization hides a fine-tune's changes, but the tensors that it leaves alone show them.
    const bool isTuned = mostDiffer(isPlain) && mostDiffer([&](const TensorRecord& record, const Entry& entry) {
                             return isPlain(record, entry) && record.isMatrix();
                         });
    if (!sharesNothing && !isTuned && !mostDiffer(isMatrix))
        return false;
    Totals totals;
    for (const TensorId tensor : differing)
        totals.add(model.entry(tensor));
    const double error = metric("relative_l2").of(totals).value_or(1);
    const std::string named =
        model.info.baseModel.empty() ? "" : concat(" It names ", model.info.baseModel, " as its base.");
    model.add(
        FindingCode::WrongReference, Severity::Error, differing,
        sharesNothing ? "No tensor pairs with one of the reference"
                      : concat(counted(differing.size(), "tensor"), " differ from the reference's"),
        concat(error < 0.7 ? "Most likely one is a fine-tune." : "Most likely they are different models.", named));
    return true;
}

void findEarlierQuantization(Inspection& model) {
    const auto isSampled = [](const TensorRecord& record, const Entry& entry) {
        return entry.basis == Basis::Weights && record.place.block && record.place.expert.value_or(0) < 2 &&
               record.isMatrix();
    };
    for (const Cause cause : {Cause::Nf4Before, Cause::QuantizedBefore}) {
        const TensorIds tensors = model.diagnosed(cause);
        if (tensors.empty() || 4 * tensors.size() < model.where(isSampled).size() ||
            model.hasFinding(FindingCode::AlreadyQuantized))
            continue;
        model.add(
            FindingCode::AlreadyQuantized, Severity::Warning, tensors,
            concat("Although they are stored at full width, the weights of ", model.named(tensors),
                   cause == Cause::Nf4Before
                       ? " lie on the 16 levels of NF4"
                       : concat(" take as few values as ", shortNumber(model.entry(tensors.front()).diagnosis->amount),
                                "-bit codes give")),
            concat(
                cause == Cause::Nf4Before
                    ? "Most likely the model was loaded in 4 bits and saved again, as merging a QLoRA adapter can do."
                    : "Most likely the model was decoded from a quantized one.",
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
