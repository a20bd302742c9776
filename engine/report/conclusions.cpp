#include "engine/report/conclusions.h"

#include "engine/containers/dtype.h"
#include "engine/core/text.h"
#include "engine/overrides/families.h"
#include "engine/report/coverage.h"
#include "engine/report/finding_text.h"
#include "engine/report/harm_summary.h"
#include "engine/report/metrics.h"
#include "engine/report/model_facts.h"
#include "engine/report/override_tables.h"

#include <cmath>
#include <map>
#include <numbers>
#include <ranges>

namespace ql {
namespace {

using MaybeConclusion = std::optional<Conclusion>;

/// Tensors of one kind and format whose SNR lies well below that of the others.
struct Degradation {
    double usualSnr = 0;
    std::vector<std::pair<double, TensorId>> tensors; ///< with their SNR, the lowest first

    [[nodiscard]] double depth() const { return usualSnr - tensors.front().first; }
};

/// The deepest first.
std::vector<Degradation> degradationsOf(const Report& report, CandidateId candidate) {
    constexpr size_t kLeastPeers = 5;
    constexpr double kThirdMoreError = 1.25; // in dB
    using Peers = std::vector<std::pair<double, TensorId>>;
    std::map<std::array<std::string_view, 3>, Peers> peersByKind;
    const Metric& snr = defaultMetric();
    for (const TensorId tensor : report.tensorIds()) {
        const NameParts& place = report.tensors[tensor]->place;
        const Entry& entry = report.entryOf(tensor, candidate);
        // What was diagnosed has a finding that says more.
        if (!place.block || !entry.storage->quantized || !entry.diagnoses.empty())
            continue;
        if (const std::optional<double> value = snr.of(entry); value && std::isfinite(*value))
            peersByKind[{place.stack, place.kind, entry.storage->format}].emplace_back(*value, tensor);
    }
    std::vector<Degradation> found;
    for (Peers& peers : peersByKind | std::views::values) {
        std::ranges::sort(peers);
        const double usual = peers[peers.size() / 2].first;
        const bool hasEnoughPeers = peers.size() >= kLeastPeers;
        std::erase_if(peers, [&](const auto& peer) { return peer.first > usual - kThirdMoreError; });
        if (hasEnoughPeers && !peers.empty())
            found.push_back({usual, std::move(peers)});
    }
    std::ranges::stable_sort(found, std::greater(), &Degradation::depth);
    return found;
}

MaybeConclusion observeDegradation(const Report& report, CandidateId candidate) {
    const std::vector<Degradation> found = degradationsOf(report, candidate);
    if (found.empty())
        return std::nullopt;
    const auto [lowestSnr, worst] = found.front().tensors.front();
    std::vector<int> blocks;
    for (const TensorId tensor : found.front().tensors | std::views::values)
        blocks.push_back(report.tensors[tensor]->place.block.value());
    std::ranges::sort(blocks);
    blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
    const std::string others =
        found.size() > 1 ? concat(" It is the deepest dip of ", found.size(), "; Overview shows the others.") : "";
    return Conclusion{
        .headline = concat(withoutSuffix(report.tensors[worst]->place.kind, ".weight"), " degrades in ",
                           blocks.size() == 1 ? "block " : "blocks ", rangesText(blocks), "."),
        .detail = concat("Its SNR falls to ", fixedNumber(lowestSnr, 1), " dB, where most blocks have ",
                         fixedNumber(found.front().usualSnr, 1), " dB with the same type.", others,
                         " Such layers are the first to try with more bits or smaller groups. This is weight error: "
                         "whether it harms the output is not measured."),
        .candidate = candidate,
        .tensor = worst};
}

MaybeConclusion observeHarm(const Report& report, CandidateId candidate) {
    return Conclusion{.headline = "Where the error matters",
                      .detail = describeHarm(report, candidate),
                      .candidate = candidate,
                      .tensor = summarizeHarm(report, candidate).worst};
}

/// The weights above which rounding takes away a change of `delta`. Between two powers of two a float's step is fixed,
/// and a change of less than half a step is lost.
double lostAbove(double delta, int mantissaBits) {
    return std::exp2(std::ceil(std::log2(delta)) + mantissaBits + 1);
}

/// The share of weights that a merge leaves as they were, if both they and their changes are normally distributed.
double shareRoundedAway(double weightRms, double meanDelta, int mantissaBits) {
    constexpr int kSteps = 400;
    constexpr double kStep = 0.01; // in standard deviations of the change
    const auto shareBelow = [](double deviations) { return std::erf(deviations / std::numbers::sqrt2); };
    const double deltaRms = meanDelta * std::sqrt(std::numbers::pi / 2);
    double lost = 0;
    for (int step = 0; step < kSteps; ++step) {
        const double shareOfChanges = shareBelow((step + 1) * kStep) - shareBelow(step * kStep);
        lost += shareOfChanges * (1 - shareBelow(lostAbove((step + 0.5) * kStep * deltaRms, mantissaBits) / weightRms));
    }
    return lost;
}

/// An adapter comes without the weights that it is added to, so their size has to be assumed.
Conclusion estimateSurvival(double meanDelta, const DTypeInfo& type) {
    constexpr double kAssumedRms = 0.02;       // the initializer_range of most language models
    constexpr double kFourBitStepPerRms = 0.3; // 16 levels over ±2.4 RMS, the usual peak of 32 weights
    const int mantissaBits = mantissaBitsOf(type.type);
    const std::string name = lowerCase(type.name);
    const double lostShare = shareRoundedAway(kAssumedRms, meanDelta, mantissaBits);
    const double deltasPerStep = kFourBitStepPerRms * kAssumedRms / meanDelta;
    return {.headline = concat("Rounding to ", name, " takes away an estimated ", fixedNumber(100 * lostShare, 0),
                               "% of the adapter's changes."),
            .detail = concat("A change of the mean size, ", shortNumber(meanDelta), ", is lost in every ", name,
                             " weight above ", shortNumber(lostAbove(meanDelta, mantissaBits), 2),
                             ", and a step of a 4-bit type is about ", shortNumber(deltasPerStep),
                             " times as large. That assumes weights with an RMS of ", shortNumber(kAssumedRms),
                             ": open the base model, the adapter and the merged model to measure what is kept.")};
}

MaybeConclusion observeAdapter(const Report& report, CandidateId candidate) {
    Totals adapted;
    const DTypeInfo* mergedType = findDType("BF16");
    for (const TensorId tensor : report.tensorIds()) {
        const Entry& entry = report.entryOf(tensor, candidate);
        if (!entry.delta)
            continue;
        adapted.add(entry, false);
        // A merge report gives the type of the merged weights. An adapter's own says nothing of theirs.
        if (const DTypeInfo* type = report.origin == Origin::MergeReport ? findDType(entry.storage->dtype) : nullptr;
            type != nullptr && mantissaBitsOf(type->type) > 0)
            mergedType = type;
    }
    if (const std::optional<double> kept = metric("delta_retained").of(adapted); kept && std::isfinite(*kept)) {
        return Conclusion{.headline = concat("It holds ", fixedNumber(100 * *kept, 0), "% of the adapter's change."),
                          .detail = concat("Measured over ", counted(adapted.tensors, "adapted tensor"), ".")};
    }
    const double meanDelta = metric("delta_mean_abs").of(adapted).value_or(0);
    return std::isnormal(meanDelta) && meanDelta > 0 ? MaybeConclusion(estimateSurvival(meanDelta, *mergedType))
                                                     : std::nullopt;
}

/// Why a model of few bits has many per weight, if tensors that were left alone take a quarter of it or more.
MaybeConclusion observeUnquantizedBytes(const Report& report, CandidateId candidate) {
    const ModelInfo& model = report.candidates[candidate];
    Totals quantized;
    std::map<int, int64_t> weightsByBits;
    std::vector<std::pair<uint64_t, TensorId>> plain;
    for (const TensorId tensor : report.tensorIds()) {
        const Entry& entry = report.entryOf(tensor, candidate);
        if (entry.storage->quantized) {
            quantized.add(entry, false);
            weightsByBits[entry.storage->bits] += entry.storage->weights;
        } else if (entry.storage->bytes > 0) {
            plain.emplace_back(entry.storage->bytes, tensor);
        }
    }
    const std::optional<double> quantizedBits = metric("bits_per_weight").of(quantized);
    const std::optional<double> allBits = model.bitsPerWeight();
    const auto shareOf = [&](uint64_t bytes) {
        return static_cast<double>(bytes) / static_cast<double>(model.storedBytes);
    };
    const uint64_t plainBytes = std::ranges::fold_left(plain | std::views::keys, uint64_t{0}, std::plus());
    if (!quantizedBits || !allBits || shareOf(plainBytes) < 0.25)
        return std::nullopt;

    std::ranges::stable_sort(plain, std::greater(), [](const auto& item) { return item.first; });
    const TensorRecord& largest = *report.tensors[plain.front().second];
    const std::string& format = largest.candidates[candidate].storage->format;
    const TensorRecord* second = plain.size() > 1 ? report.tensors[plain[1].second].get() : nullptr;
    const bool hasTwin = second != nullptr && !largest.place.block && largest.shape && second->shape == largest.shape;
    const std::string culprit =
        hasTwin ? concat(largest.name, " and ", second->name, ", two ", format, " tables of one shape, take ",
                         percent(shareOf(plain[0].first + plain[1].first)),
                         ". If the original ties them, one is a needless copy.")
                : concat(largest.name, " alone, in ", format, ", takes ", percent(shareOf(plain[0].first)), ".");
    const int usualBits =
        std::ranges::max_element(weightsByBits, {}, [](const auto& item) { return item.second; })->first;
    return Conclusion{
        .headline = concat("Its ", usualBits, " bits become ", fixedNumber(*allBits, 2), " per weight, as ",
                           percent(shareOf(plainBytes)), " of its bytes are not quantized."),
        .detail = concat("The quantized layers have ", fixedNumber(*quantizedBits, 2), " bits per weight. ", culprit),
        .candidate = candidate,
        .tensor = plain.front().second};
}

MaybeConclusion observeRules(const ModelInfo& model) {
    const Overrides& overrides = *model.overrides;
    const size_t families = familiesOf(overrides).size();
    const std::string rules = counted(families, "rule");
    return Conclusion{.headline = families == overrides.rules.size() ? concat("The config has ", rules, ".")
                                                                     : concat("The config's ", overrides.rules.size(),
                                                                              " entries come to ", rules, "."),
                      .detail = describeOverrides(overrides)};
}

} // namespace

Conclusion conclusionOf(const Report& report, const Finding& finding) {
    const std::string name =
        finding.candidate ? ShortLabels(report)[*finding.candidate] : report.modelOf(finding).label;
    const bool needsName = report.candidates.size() > 1 || !finding.candidate;
    return {.severity = finding.severity,
            .headline = concat(needsName ? name + ": " : "", findingTitle(finding.code), "."),
            .detail = finding.message(),
            .candidate = finding.candidate,
            .tensor = finding.tensors.empty() ? std::nullopt : std::optional(finding.tensors.front())};
}

std::vector<Conclusion> observationsOn(const Report& report, CandidateId candidate) {
    const ModelInfo& model = report.candidates[candidate];
    std::vector<Conclusion> observations;
    for (const MaybeConclusion& observed :
         {report.origin == Origin::Config ? observeRules(model) : std::nullopt, observeAdapter(report, candidate),
          model.hasHarm ? observeHarm(report, candidate) : observeDegradation(report, candidate),
          observeUnquantizedBytes(report, candidate)}) {
        if (observed)
            observations.push_back(*observed);
    }
    return observations;
}

std::vector<Conclusion> conclusionsOn(const Report& report, CandidateId candidate) {
    std::vector<Conclusion> conclusions;
    std::vector<Conclusion> notes;
    for (const Finding& finding : report.findings) {
        if (finding.candidate.value_or(candidate) == candidate)
            (finding.severity == Severity::Info ? notes : conclusions).push_back(conclusionOf(report, finding));
    }
    const bool isClean = conclusions.empty();
    conclusions.append_range(observationsOn(report, candidate));
    // Little can be tested in another program's file, so that what it shows matters more.
    if (isClean)
        conclusions.insert(report.isImported() ? conclusions.end() : conclusions.begin(), cleanVerdictOn(report));
    conclusions.append_range(notes);
    return conclusions;
}

Conclusion cleanVerdictOn(const Report& report) {
    const auto isUnread = [](const RecordPtr& record) { return record->candidates.front().basis == Basis::Headers; };
    if (!report.reference && report.isComplete() && !report.isImported() &&
        std::ranges::all_of(report.tensors, isUnread))
        return {.headline = "Nothing wrong was found in its headers.",
                .detail = "The weights were not read: `quantloupe check` tests them."};
    const std::vector<std::string> gaps = describeUntested(report);
    const std::string notTested = gaps.empty() ? "" : concat("Not tested: ", join(gaps, "; "), ".");
    if (untestedIn(report).hasWeights())
        return {.headline = "There is no verdict, as some weights have not been tested.", .detail = notTested};
    return {.headline = gaps.empty() ? "Nothing wrong was found." : "Nothing wrong was found in what was tested.",
            .detail = notTested};
}

} // namespace ql
