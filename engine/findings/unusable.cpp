// Files and tensors that cannot be read, and values that cannot be used: what no reference is needed to see.

#include "engine/core/name_tables.h"
#include "engine/findings/inspection.h"

#include <cmath>
#include <map>

namespace ql {
namespace {

constexpr std::string_view kLeftOut = "Codes mean nothing by themselves. Check any script that renamed, filtered or "
                                      "resharded the tensors, and export the model again with all of each layer's.";

struct Remedy {
    FindingCode code;
    std::string_view advice;
};

/// Nothing for a read that failed for a passing reason or a format that is refused, which are no faults of the file.
std::optional<Remedy> remedyFor(Problem::Kind problem, const Report& report) {
    using enum Problem::Kind;
    switch (problem) {
    case Damaged:
    case CutShort:
        return Remedy{FindingCode::DamagedFile, report.isImported()
                                                    ? "Export the file again."
                                                    : "Download or export the file again, and compare its checksum."};
    case MissingFile:
        return Remedy{FindingCode::DamagedFile,
                      "Download or upload every file of the model, under the names that they were written with."};
    case Incomplete: return Remedy{FindingCode::MissingCompanion, kLeftOut};
    case StoredTwice:
        return Remedy{FindingCode::StoredTwice, "A loader takes whichever copy it reads last, or fails on one of them. "
                                                "Remove the copy that an earlier export left behind."};
    case StaleIndex:
        return Remedy{
            FindingCode::StaleIndex,
            "The index and the shards are from different exports, or a script dropped the tensor. Export the model "
            "again into an empty folder; or write the index anew, if the tensor was dropped on purpose."};
    case FailedRun:
        return Remedy{FindingCode::FailedRun, "Any file that it left is incomplete. Remove the cause and run it again; "
                                              "`quantloupe check` on its input finds bad weights."};
    default: return std::nullopt;
    }
}

void findUnreadable(Inspection& model) {
    // The reference has findings of its own.
    const TensorIds unreadable = model.where([&](const TensorRecord&, const Entry& entry) {
        return entry.status == Status::Unreadable && !entry.problems.empty() &&
               entry.problems.front().owner != Problem::Owner::Reference &&
               remedyFor(entry.problems.front().kind, model.report);
    });
    std::map<Problem::Kind, std::vector<Problem>> ofFiles;
    for (const Problem& problem : model.info.problems) {
        if (remedyFor(problem.kind, model.report))
            ofFiles[problem.kind].push_back(problem);
    }
    const auto problemOf = [&](TensorId tensor) -> const Problem& { return model.entry(tensor).problems.front(); };
    for (const TensorIds& group : groupedBy(unreadable, [&](TensorId tensor) { return problemOf(tensor).kind; })) {
        const Problem& first = problemOf(group.front());
        const std::string seen = first.text() + andMore(group.size(), "more tensor");
        // Where an index names a lost file's tensors, their finding says it already.
        std::erase_if(ofFiles[first.kind], [&](const Problem& problem) {
            return std::ranges::any_of(group, [&](TensorId tensor) { return problemOf(tensor).file == problem.file; });
        });
        const Remedy remedy = remedyFor(first.kind, model.report).value();
        model.add(remedy.code, Severity::Error, group, seen, remedy.advice);
    }
    for (const auto& [kind, problems] : ofFiles) {
        if (problems.empty())
            continue;
        const Remedy remedy = remedyFor(kind, model.report).value();
        model.add(remedy.code, Severity::Error, {}, problems.front().text() + andMore(problems.size(), "more file"),
                  remedy.advice);
    }
}

std::string_view adviceOnNonFinite(const TensorRecord& record, const Entry& entry) {
    if (!entry.storage || !entry.storage->quantized)
        return "The cause is unknown. Casting values beyond 65,504 to float16 does this, and so does training that "
               "diverged. Export again from a sound checkpoint, in bfloat16 or float32.";
    if (record.place.expert)
        return "The cause is unknown. An expert that the calibration never reached can get scales of 0 / 0. Quantize "
               "again with more varied data, or with every expert calibrated.";
    return "The cause is unknown. A scale that overflowed its 16 bits does this, and so can a group of zeros. Quantize "
           "again, and leave these layers unquantized if it recurs.";
}

void findNonFinite(Inspection& model) {
    const TensorIds tensors = model.where([&](const TensorRecord& record, const Entry& entry) {
        const bool isStated = entry.basis == Basis::Stated && entry.sums && entry.sums->nonFiniteErrors > 0;
        // What a candidate took over from its reference is the reference's finding.
        const bool isOwn = !entry.sums || entry.sums->nonFiniteErrors > 0;
        return ((entry.nonFiniteValues > 0 && isOwn) || isStated) &&
               !NameTables::builtIn().mayBeInfinite.matches(record.name) &&
               !NameTables::builtIn().scalarScales.matches(record.name);
    });
    if (tensors.empty())
        return;
    uint64_t count = 0;
    for (const TensorId tensor : tensors)
        count += model.entry(tensor).nonFiniteValues;
    const Entry& first = model.entry(tensors.front());

    Finding& finding = model.add(
        FindingCode::NonFinite, Severity::Error, tensors,
        concat("NaN or infinity in ", count > 0 ? counted(count, "weight") + " of " : "", model.named(tensors)),
        adviceOnNonFinite(model.record(tensors.front()), first));
    if (const auto& largest = first.detail->largestErrors; !largest.empty() && std::isinf(largest.front().magnitude()))
        finding.weight = largest.front();
}

void findBadScales(Inspection& model) {
    for (const Cases& group :
         groupedBy(model.diagnosed(Symptom::BadScale), [](const Case& own) { return own.diagnosis->amount == 0; })) {
        const Diagnosis& first = *group.front().diagnosis;
        const std::string value = std::isnan(first.amount) ? "NaN" : shortNumber(first.amount);
        model.add(first.amount == 0 ? FindingCode::ZeroScale : FindingCode::NonFinite, Severity::Error,
                  tensorsOf(group),
                  concat("The scale ", first.other, " is ", value, andMore(group.size(), "more scale")),
                  "All that passes through such a scale becomes 0 or NaN, however sound the weights are. The cause is "
                  "unknown; a layer or expert that the calibration never reached can get one. Calibrate again, or "
                  "leave that part unquantized.");
    }
}

/// Biases are often 0, and so is an untrained norm that multiplies by 1 + weight. But then so are all of its kind.
void findZeroTensors(Inspection& model) {
    const NameTables& tables = NameTables::builtIn();
    TensorIds zero = tensorsOf(model.diagnosed(Symptom::AllZero));
    if (zero.empty())
        return;
    const auto isNorm = [](const TensorRecord& record) {
        return !record.isMatrix() && record.name.ends_with(".weight");
    };
    const size_t norms = model
                             .where([&](const TensorRecord& record, const Entry& entry) {
                                 return entry.basis == Basis::Weights && isNorm(record);
                             })
                             .size();
    const auto zeroNorms =
        static_cast<size_t>(std::ranges::count_if(zero, [&](TensorId tensor) { return isNorm(model.record(tensor)); }));
    std::erase_if(zero, [&](TensorId tensor) {
        const TensorRecord& record = model.record(tensor);
        const bool mustHoldValues = record.isMatrix() || (isNorm(record) && 2 * zeroNorms < norms);
        // An adapter's empty changes have a finding of their own.
        return !mustHoldValues || model.entry(tensor).delta || tables.notWeights.matches(record.name) ||
               tables.mayBeInfinite.matches(record.name);
    });
    if (!zero.empty())
        model.add(FindingCode::ZeroTensor, Severity::Error, zero,
                  concat("Every weight of ", model.named(zero), " is zero"),
                  "A file that was allocated and never filled looks like this, and so do scales of 0. Download or "
                  "export it again. If the original is zero there too, or nearly, give it as the reference.");
}

} // namespace

void findUnusable(Inspection& model) {
    findUnreadable(model);
    if (const TensorIds bare = tensorsOf(model.diagnosed(Symptom::BareCodes)); !bare.empty())
        model.add(FindingCode::MissingCompanion, Severity::Error, bare,
                  concat("The values of ", model.named(bare),
                         " fill the range of their 8 bits, as codes do, and no scale is stored"),
                  kLeftOut);
    findNonFinite(model);
    findBadScales(model);
    findZeroTensors(model);
}

} // namespace ql
