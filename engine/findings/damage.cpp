// damaged-file, missing-companion and non-finite.

#include "engine/core/name_tables.h"
#include "engine/findings/inspection.h"

#include <cmath>
#include <map>

namespace ql {
namespace {

constexpr std::string_view kLeftOut =
    "Codes mean nothing by themselves. Most likely a script that renamed, filtered or "
    "resharded the tensors left some out; export the model again with all of each layer's.";

/// A message without its file, its tensor and its numbers.
std::string causeIn(std::string_view message) {
    const size_t start = message.rfind(": ");
    return withoutDigits(message.substr(start == std::string::npos ? 0 : start));
}

std::string andMore(size_t count, std::string_view noun) {
    return count > 1 ? concat(" (and ", counted(count - 1, noun), ")") : "";
}

void findUnreadable(Inspection& model) {
    const TensorIds unreadable = model.where([](const TensorRecord&, const Entry& entry) {
        return entry.status == Status::Unreadable && !entry.message.starts_with("in the reference");
    });
    const std::string advice = model.report.importedFrom.empty()
                                   ? "The file was most likely cut short or altered while it was written or copied. "
                                     "Download or export it again, and compare its checksum."
                                   : "The file was most likely edited or cut short. Export it again.";
    std::map<std::string, std::vector<std::string>> files;
    for (const std::string& problem : model.info.problems)
        files[causeIn(problem)].push_back(problem);
    for (TensorIds& group : groupedBy(unreadable, [&](TensorId tensor) {
             return model.entry(tensor).isIncomplete ? "" : causeIn(model.entry(tensor).message);
         })) {
        const Entry& first = model.entry(group.front());
        const std::string seen = concat(first.message, andMore(group.size(), "more tensor"), ". ");
        files.erase(causeIn(first.message));
        if (first.isIncomplete)
            model.add("missing-companion", Severity::Error, std::move(group), concat(seen, kLeftOut));
        else
            model.add("damaged-file", Severity::Error, std::move(group), seen + advice);
    }
    for (const auto& [cause, problems] : files)
        model.add("damaged-file", Severity::Error, {},
                  concat(problems.front(), andMore(problems.size(), "more"), ". ", advice));
}

void findNonFinite(Inspection& model) {
    const TensorIds tensors = model.where([&](const TensorRecord& record, const Entry& entry) {
        const bool isStated = entry.isImported && !entry.isRead && entry.sums && entry.sums->nonFiniteErrors > 0;
        // What a candidate took over from its reference is the reference's finding.
        const bool isOwn = !entry.sums || entry.sums->nonFiniteErrors > 0;
        return ((entry.nonFiniteValues > 0 && isOwn) || isStated) &&
               !NameTables::builtIn().mayBeInfinite.matches(record.name);
    });
    if (tensors.empty())
        return;
    uint64_t count = 0;
    for (const TensorId tensor : tensors)
        count += model.entry(tensor).nonFiniteValues;
    const Entry& first = model.entry(tensors.front());
    const bool isQuantized = first.storage && first.storage->quantized;
    Finding& finding = model.add(
        "non-finite", Severity::Error, tensors,
        concat(
            "NaN or infinity in ", count > 0 ? counted(count, "weight") + " of " : "", model.named(tensors), ". ",
            isQuantized && model.record(tensors.front()).place.expert
                ? "Most likely the calibration never reached these experts, so that their scales are 0 / 0. Quantize "
                  "again with more varied data, or with every expert calibrated."
            : isQuantized ? "Most likely a scale overflowed its 16 bits, or came from a group of zeros. Quantize "
                            "again, and leave these layers unquantized if it recurs."
                          : "Most likely values beyond 65,504 were cast to float16, or the training diverged. Keep "
                            "these tensors in bfloat16 or float32, from a sound checkpoint."));
    if (const auto& largest = first.detail->largestErrors; !largest.empty() && std::isinf(largest.front().magnitude()))
        finding.weight = largest.front();
}

} // namespace

void findDamage(Inspection& model) {
    findUnreadable(model);
    if (const TensorIds bare = model.diagnosed(Cause::BareCodes); !bare.empty())
        model.add("missing-companion", Severity::Error, bare,
                  concat("The values of ", model.named(bare),
                         " fill the range of their 8 bits, as codes do, and no scale is stored. ", kLeftOut));
    findNonFinite(model);
}

} // namespace ql
