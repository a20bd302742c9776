#pragma once

#include "engine/analysis/disk_cache.h"
#include "engine/pairing/model.h"
#include "engine/report/output_error.h"

namespace ql {

/// Keeps the reference's trace and each candidate's result apart, so that a candidate that is added later runs alone.
class ScoringCache {
public:
    /// One that holds nothing.
    ScoringCache() = default;
    ScoringCache(const Model& reference, const ScoredText& text);

    [[nodiscard]] CacheEntry trace() const;
    [[nodiscard]] CacheEntry curvatures() const;
    [[nodiscard]] CacheEntry harms(const Model& candidate) const { return entryOf(candidate, "harm"); }
    /// With its control, if `wantsControl` and there is one.
    [[nodiscard]] std::optional<OutputError> load(const Model& candidate, bool wantsControl) const;
    /// Keeps only what would come out the same again.
    void store(const Model& candidate, const OutputError& output) const;

private:
    [[nodiscard]] CacheEntry entryOf(const Model& candidate, std::string_view kind) const;

    std::optional<CacheKey> m_key;
};

} // namespace ql
