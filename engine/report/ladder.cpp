#include "engine/report/ladder.h"

#include "engine/report/finding_text.h"

#include <ranges>

namespace ql {
namespace {

bool canBeChosen(const Rung& rung) {
    return rung.divergence && !rung.isBroken && rung.bytes > 0;
}

/// Files of the same types differ by a few bytes of metadata, which must not decide which is the smaller.
bool isNoLarger(const ModelInfo& model, const ModelInfo& other) {
    return model.size() <= other.size() || (model.storedBytes > 0 && model.storedBytes == other.storedBytes);
}

/// Saved results may have been measured on several texts. Returns one of those on the text that most have, or null.
const OutputError* usualMeasurement(const Report& report) {
    const OutputError* usual = nullptr;
    for (ptrdiff_t most = 0; const ModelInfo& model : report.candidates) {
        const ptrdiff_t alike = std::ranges::count_if(report.candidates, [&](const ModelInfo& other) {
            return pairedDifference(*model.output, *other.output).has_value();
        });
        if (alike > most) {
            most = alike;
            usual = &*model.output;
        }
    }
    return usual;
}

/// Null if none of the rungs that pass `fits` can be chosen.
const Rung* closestOf(const std::vector<Rung>& rungs, const std::function<bool(const Rung&)>& fits) {
    const Rung* closest = nullptr;
    for (const Rung& rung : rungs) {
        if (canBeChosen(rung) && fits(rung) &&
            (closest == nullptr || rung.divergence.value().mean < closest->divergence.value().mean))
            closest = &rung;
    }
    return closest;
}

} // namespace

Ladder::Ladder(const Report& report) {
    const OutputError* usual = usualMeasurement(report);
    for (const CandidateId candidate : report.candidateIds()) {
        const ModelInfo& model = report.candidates[candidate];
        const Finding* gravest = gravestFinding(report, candidate);
        Rung& rung = rungs.emplace_back(Rung{.candidate = candidate,
                                             .bytes = model.size(),
                                             .isBroken = gravest != nullptr && gravest->severity == Severity::Error});
        if (usual != nullptr && pairedDifference(*usual, *model.output) && model.output->divergence.value().mean >= 0)
            rung.divergence = model.output->divergence;
    }
    std::ranges::stable_sort(rungs, {}, [&](const Rung& rung) {
        return std::pair(rung.bytes, std::string_view(report.candidates[rung.candidate].label));
    });

    for (Rung& rung : rungs | std::views::filter(canBeChosen)) {
        const ModelInfo& model = report.candidates[rung.candidate];
        const Rung* rival =
            closestOf(rungs, [&](const Rung& other) { return isNoLarger(report.candidates[other.candidate], model); });
        const std::optional<PairedDifference> gap =
            pairedDifference(*model.output, *report.candidates[rival->candidate].output);
        if (gap && gap->isClear())
            rung.beatenBy = rival->candidate;
    }
}

bool Ladder::hasDivergences() const {
    return std::ranges::any_of(rungs, [](const Rung& rung) { return rung.divergence.has_value(); });
}

std::vector<CandidateId> Ladder::candidates() const {
    return rungs | std::views::transform(&Rung::candidate) | std::ranges::to<std::vector>();
}

const Rung* Ladder::bestWithin(uint64_t bytes) const {
    return closestOf(rungs, [bytes](const Rung& rung) { return rung.bytes <= bytes; });
}

} // namespace ql
