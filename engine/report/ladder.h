#pragma once

#include "engine/report/report.h"

namespace ql {

/// One file of a ladder.
struct Rung {
    CandidateId candidate{};
    uint64_t bytes = 0; ///< 0 if unknown
    /// Absent if it was not measured, or not on the text and against the reference of the others.
    std::optional<Divergence> divergence;
    /// It has an error among its findings, and so is never recommended, whatever its divergence.
    bool isBroken = false;
    /// The closest to the reference of the sound files that are no larger, if it is closer than this one beyond doubt.
    std::optional<CandidateId> beatenBy;
};

/// All candidates of a report, from the smallest to the largest. Only output error ranks them.
struct Ladder {
    explicit Ladder(const Report& report);

    std::vector<Rung> rungs;

    [[nodiscard]] bool hasDivergences() const;
    [[nodiscard]] std::vector<CandidateId> candidates() const;
    /// The sound file of at most `bytes` with the lowest divergence; null if none that fits was measured.
    [[nodiscard]] const Rung* bestWithin(uint64_t bytes) const;
};

} // namespace ql
