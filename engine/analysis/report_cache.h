#pragma once

#include "engine/analysis/comparison.h"

namespace ql {

/// A folder of saved reports, each named by a hash of all that it depends on: the program, the options, and the size,
/// times and inode of every file. So nothing in it can be stale. The name ends with a hash of the content, so that
/// nothing damaged is used. A cache that cannot be read or written is just empty.
class ReportCache {
public:
    static constexpr uint64_t kDefaultLimitBytes = 256'000'000;

    ReportCache(const Comparison& comparison, bool exact, uint64_t limitBytes = kDefaultLimitBytes);

    [[nodiscard]] std::optional<Report> load() const;
    /// Keeps the report of a finished run, and drops the least recently used ones that exceed the limit.
    void store(const Report& report) const;

private:
    [[nodiscard]] std::filesystem::path pathOf(const std::string& content) const;

    std::filesystem::path m_folder;
    std::string m_key;
    uint64_t m_limitBytes;
    bool m_isUsable = true;
};

} // namespace ql
