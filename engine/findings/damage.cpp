// unexplained-error and zero-point-convention: a candidate's weights are not what its format makes of the original's.

#include "engine/findings/inspection.h"

#include <algorithm>
#include <cmath>

namespace ql {
namespace {

/// A cause that was shown leaves no doubt, however slight the symptom.
Severity severityOf(const Diagnosis& diagnosis) {
    return diagnosis.cause != Cause::Unknown || diagnosis.excess >= Diagnosis::kBeyondDoubt ? Severity::Error
                                                                                            : Severity::Warning;
}

/// " in 3 rows, the first of which is 17"; nothing for the whole.
std::string placeOf(const Region& region) {
    if (region.kind == Region::Kind::Whole)
        return {};
    const auto count = static_cast<size_t>(region.count);
    if (region.kind == Region::Kind::Blocks)
        return concat(" in ", counted(count, "block"), " from row ", region.first.row, ", column ", region.first.col);
    const std::string_view noun = region.kind == Region::Kind::Rows ? "row" : "column";
    const int64_t first = region.kind == Region::Kind::Rows ? region.first.row : region.first.col;
    return count == 1 ? concat(" in ", noun, " ", first)
                      : concat(" in ", counted(count, noun), ", the first of which is ", first);
}

std::string describe(const TensorRecord& record, const Entry& entry, const Diagnosis& diagnosis) {
    const std::string place = placeOf(diagnosis.region);
    if (diagnosis.cause == Cause::Zeroed || (diagnosis.gain == 0 && diagnosis.error == 1))
        return concat(record.name, " is all zeros", place);
    if (!std::isfinite(diagnosis.error))
        return concat(record.name, " holds values", place, " where the reference is all zeros");
    const auto decibels = [](double relativeL2) { return fixedNumber(-20 * std::log10(relativeL2) + 0.0, 1) + " dB"; };
    const std::string error = "an SNR of " + decibels(diagnosis.error);
    const std::string usual =
        concat("rounding to ", entry.storage->format,
               diagnosis.expectedError > 0 ? " gives " + decibels(diagnosis.expectedError) : " is exact");
    if (diagnosis.cause == Cause::Swapped && !entry.isTied())
        return concat(record.name, " holds the values of ", diagnosis.other, ", and so has ", error);
    if (diagnosis.symptom != Symptom::WrongGain)
        return concat(record.name, " has ", error, place, "; ", usual);
    return concat(record.name, " has a gain of ", fixedNumber(std::abs(diagnosis.gain) < 0.005 ? 0 : diagnosis.gain, 2),
                  " instead of 1", place, ", and ", error, " where ", usual);
}

std::string explainSwap(const Inspection& model, const Cases& group) {
    const auto& [tensor, diagnosis] = group.front();
    if (model.entry(tensor).isTied())
        return concat("The model does not store it, so that its loader uses ", diagnosis->other,
                      " in its place. Correct tie_word_embeddings, and export again.");
    const bool isMutual = std::ranges::any_of(group, [&, own = tensor, other = diagnosis->other](const Case& partner) {
        return model.record(partner.tensor).name == other && partner.diagnosis->other == model.record(own).name;
    });
    return concat(isMutual ? "The reverse holds too: the two were swapped. " : "",
                  "Correct how tensors are renamed, split or stacked, and export again.");
}

std::string explainUnknown(const TensorRecord& record, const Diagnosis& diagnosis) {
    if (!record.isMatrix())
        return "The cause is unknown. No layer was found to make up for the difference, as one would after a fold. "
               "Check that the reference is the right one, and export it again.";
    if (diagnosis.region.kind != Region::Kind::Whole)
        return "The cause is unknown. Look at its error map, and export it again to see whether this recurs.";
    if (diagnosis.symptom == Symptom::ExcessError)
        return "The cause is unknown. The error is spread over every input, which no way of rounding explains; a "
               "fine-tune, a merged adapter or a second quantization would. Check that the reference is the very model "
               "that this one was made from.";
    return "The cause is unknown: no fault that can be undone fits. Look at its error map, check that the reference is "
           "the right one, and export it again.";
}

/// The cause, and what to do.
std::string explain(const Inspection& model, const Cases& group) {
    constexpr std::string_view kOneSidedFold =
        " by a factor of its own that no other tensor makes up for. If the quantizer folds scales, as AWQ and "
        "SmoothQuant do, check its mappings for this architecture.";
    constexpr std::string_view kConvertAgain = "Convert again with this architecture's own converter.";
    const Diagnosis& diagnosis = *group.front().diagnosis;
    const std::string_view subject = diagnosis.region.kind == Region::Kind::Whole ? "It is" : "That part is";
    switch (diagnosis.cause) {
    case Cause::Zeroed:
        return "The reference is not. Either those weights were never written or their scales are 0; export it again.";
    case Cause::Scaled:
        return concat(subject, " the reference times ", shortNumber(diagnosis.amount),
                      ", and sound otherwise. Look for a scale that was inverted, left out or applied twice.");
    case Cause::Shifted:
        return concat("It is the reference plus ", shortNumber(diagnosis.amount, 2),
                      ". Some norms are stored with a 1 added, and some without. ", kConvertAgain);
    case Cause::WrappedZeroPoints:
        return "Zero points of 0 wrapped around in GPTQ v1, so that their groups are off by the whole range of codes. "
               "Quantize symmetrically, or export as GPTQ v2.";
    case Cause::InputsScaled: return concat("Each input is multiplied", kOneSidedFold);
    case Cause::OutputsScaled: return concat("Each output is multiplied", kOneSidedFold);
    case Cause::InputsAndOutputsScaled: return concat("Each input and each output is multiplied", kOneSidedFold);
    case Cause::Transposed: return "It is the reference transposed. Swap its axes and export again.";
    case Cause::Swapped: return explainSwap(model, group);
    case Cause::HalvesSwapped:
        return "Its two halves are swapped. Correct the order in which its parts are fused, and export again.";
    case Cause::RotaryOrder:
        return concat("Its outputs are right, but in the other order of the rotary embedding: q and k were left "
                      "unpermuted, or permuted where they must not be. ",
                      kConvertAgain);
    case Cause::PackedOrder:
        return "Its codes are right, but in another order within their bytes or words than this format's loader "
               "expects. Correct the packing.";
    case Cause::OutputsReordered: return concat("Its outputs are right, but in another order. ", kConvertAgain);
    case Cause::InputsReordered:
        return "Its inputs are right, but in another order. Correct the exporter, which has to put them back.";
    case Cause::Rotated:
        return concat("It is the reference in a rotated basis: ConvRot's, in runs of ",
                      fixedNumber(diagnosis.amount, 0), ". Make the layer's description say what was done.");
    default: return explainUnknown(model.record(group.front().tensor), diagnosis);
    }
}

void addZeroPointFault(Inspection& model, const Cases& shifted) {
    const bool isHigh = shifted.front().diagnosis->amount > 0;
    const TensorIds tensors = tensorsOf(shifted);
    model.add(FindingCode::ZeroPointConvention, Severity::Error, tensors,
              concat("Every weight of ", model.named(tensors), " decodes one step too ", isHigh ? "high" : "low"),
              isHigh ? "The zero points are stored minus one, as in GPTQ v1, but the config says v2. Set "
                       "checkpoint_format to gptq, or auto-round's packing_format to auto_round:auto_gptq."
                     : "The zero points are stored as they are, as in GPTQ v2, but the config says v1. Set "
                       "checkpoint_format to gptq_v2, or auto-round's packing_format to auto_round.");
}

} // namespace

void findDamage(Inspection& model, Cases damage) {
    largestFirst(damage, &Diagnosis::error);
    const auto keyOf = [&](const Case& own) {
        const Diagnosis& diagnosis = *own.diagnosis;
        const bool isUnknown = diagnosis.cause == Cause::Unknown;
        return std::tuple(diagnosis.cause, severityOf(diagnosis), diagnosis.region.kind == Region::Kind::Whole,
                          isUnknown ? diagnosis.symptom : Symptom(), isUnknown && model.record(own.tensor).isMatrix());
    };
    for (const Cases& group : groupedBy(damage, keyOf)) {
        const auto& [tensor, diagnosis] = group.front();
        if (diagnosis->cause == Cause::ZeroPoints) {
            addZeroPointFault(model, group);
            continue;
        }
        const TensorIds tensors = tensorsOf(group);
        const std::string others =
            tensors.size() > 1 ? concat(" The same goes for ", model.named({tensors.begin() + 1, tensors.end()}), ".")
                               : "";
        model
            .add(FindingCode::UnexplainedError, severityOf(*diagnosis), tensors,
                 describe(model.record(tensor), model.entry(tensor), *diagnosis), explain(model, group) + others)
            .weight = diagnosis->weight;
    }
}

void findWrongShapes(Inspection& model) {
    if (const TensorIds turned = tensorsOf(model.diagnosed(Symptom::AxesSwapped)); !turned.empty())
        model.add(FindingCode::UnexplainedError, Severity::Error, turned,
                  model.entry(turned.front()).message() + andMore(turned.size(), "more tensor"),
                  "That is the reference's shape transposed. Swap its axes and export again.");
    const TensorIds misshapen = model.where([](const TensorRecord& record, const Entry& entry) {
        return entry.status == Status::ShapeMismatch && record.place.block && entry.diagnoses.empty();
    });
    // Wrong head counts in the config make sound tensors look misshapen.
    if (!misshapen.empty() && !model.hasFinding(FindingCode::InvalidSetting))
        model.add(FindingCode::UnexplainedError, Severity::Error, misshapen,
                  model.entry(misshapen.front()).message() + andMore(misshapen.size(), "more tensor"),
                  "The cause is unknown. Check how it is split, fused or packed, and export it again.");
    const TensorIds resized = model.where([](const TensorRecord& record, const Entry& entry) {
        return entry.status == Status::ShapeMismatch && !record.place.block && entry.diagnoses.empty();
    });
    if (!resized.empty())
        model.add(FindingCode::MissingTensor, Severity::Warning, resized,
                  concat("Part of ", model.named(resized), " is on one side only (",
                         model.entry(resized.front()).message(), ")"),
                  "Their values were not compared. If tokens were added or removed, use the model that this was made "
                  "from as the reference.");
}

void findZeroPointFaults(Inspection& model) {
    const Cases shifted = model.diagnosed(Symptom::OffCentre);
    if (shifted.empty())
        return;
    const TensorIds layers = model.where([](const TensorRecord&, const Entry& entry) {
        return entry.storage->layout == Layout::Gptq && entry.basis == Basis::Weights &&
               (!entry.diagnoses.empty() || entry.storage->bits == 3 || entry.storage->bits == 4);
    });
    // Without an original the sign is statistical, so that most layers must show it, and more than a few.
    if (2 * shifted.size() > layers.size() && shifted.size() >= 4)
        addZeroPointFault(model, shifted);
}

} // namespace ql
