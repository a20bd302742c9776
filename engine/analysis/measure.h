#pragma once

#include "engine/analysis/survey.h"
#include "engine/analysis/tile_source.h"
#include "engine/pairing/pairing.h"
#include "engine/report/report.h"

namespace ql {

struct MeasureOptions {
    Resolution resolution;
    /// Histograms and percentiles from every weight, at the cost of reading twice.
    bool exact = false;
    /// Of the reference's inputs. May be null.
    std::function<Importance()> readImportance;
    /// Called from any thread with each share of the work that is done. The shares add up to 1, or less on failure.
    std::function<void(double share)> onProgress;
    /// An adapter's change to the reference, or for a subject that stands alone, itself. May be null.
    const Operand* adapter = nullptr;
};

/// What the diagnosis needs beyond the entry. It is too large to keep.
struct Evidence {
    std::optional<Survey> survey; ///< of a candidate against its reference
    bool isAllZero = false;       ///< of a tensor that is measured alone
};

/// An operand, and where its results go.
struct Subject {
    const Operand* operand = nullptr;
    Entry* entry = nullptr;
    Evidence* evidence = nullptr; ///< may be null
};

/// Streams the reference (the first subject) and any number of candidates of the same shape, and fills in their
/// entries. A subject that cannot be read gets a status; the others go on. Throws only Cancelled.
void measure(std::span<const Subject> subjects, const MeasureOptions& options, WorkspacePool& pool,
             const std::stop_token& stop);

} // namespace ql
