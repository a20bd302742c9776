#include "engine/analysis/report_cache.h"

#include "engine/core/text.h"
#include "engine/report/export/json_report.h"
#include "engine/report/import/json_report.h"

namespace ql {

ReportCache::ReportCache(const Comparison& comparison, bool exact, uint64_t limitBytes) {
    // A report that would push out most others is not worth its writing.
    constexpr uint64_t kLeastEntryBytes = 1000;
    const bool isTooLarge = comparison.jobs().size() * comparison.models().size() * kLeastEntryBytes > limitBytes;
    const Extras& extras = comparison.extras();
    if (isTooLarge || !extras.stored.empty() || extras.share)
        return;
    CacheKey key;
    key.add(exact ? "exact" : "")
        .add(comparison.reference() ? "" : "alone")
        .add(extras.only ? extras.only->source() : "");
    for (const ModelPtr& model : comparison.models())
        key.add(concat("model ", model->checkpoint().files.size()));
    for (const SourceFile& file : comparison.files())
        key.add(file);
    m_entry = CacheEntry("reports", key, limitBytes);
}

std::optional<Report> ReportCache::load() const {
    return reportIn(m_entry);
}

void ReportCache::store(const Report& report) const {
    // A read may have failed for a passing reason, such as a network disk.
    const bool hasUnreadable = std::ranges::any_of(report.tensors, [](const RecordPtr& record) {
        return std::ranges::contains(record->candidates, Status::Unreadable, &Entry::status);
    });
    if (m_entry.isUsable() && !hasUnreadable)
        m_entry.store(reportJson(report));
}

std::optional<Report> reportIn(const CacheEntry& entry) {
    try {
        const std::optional<std::string> content = entry.load();
        return content ? std::optional(readReport(*content, {})) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace ql
