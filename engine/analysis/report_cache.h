#pragma once

#include "engine/analysis/comparison.h"
#include "engine/analysis/disk_cache.h"

namespace ql {

/// The report of a comparison's weights, kept under the options and every file.
class ReportCache {
public:
    ReportCache(const Comparison& comparison, bool exact, uint64_t limitBytes = CacheEntry::kDefaultLimitBytes);

    [[nodiscard]] std::optional<Report> load() const;
    /// Keeps the report of a finished run.
    void store(const Report& report) const;

private:
    CacheEntry m_entry;
};

/// The report that an entry holds; nothing if it is not there or does not read.
std::optional<Report> reportIn(const CacheEntry& entry);

} // namespace ql
