#include "engine/analysis/report_cache.h"

#include "engine/core/files.h"
#include "engine/core/simd.h"
#include "engine/core/text.h"
#include "engine/report/export/json_report.h"
#include "engine/report/import/json_report.h"

#include <QCryptographicHash>
#include <QDir>

#include <chrono>

namespace ql {
namespace {

namespace fs = std::filesystem;

std::string textOf(const FileStamp& stamp) {
    return concat(stamp.size, " ", stamp.inode, " ", stamp.modifiedNs, " ", stamp.changedNs);
}

/// A file written within the current tick of its file system's clock could change again and keep its stamp.
bool isSettled(const FileStamp& stamp) {
    using namespace std::chrono;
    const bool hasCoarseClock = stamp.changedNs % 1'000'000'000 == 0;
    return abs(system_clock::now().time_since_epoch() - nanoseconds(stamp.changedNs)) >
           (hasCoarseClock ? 2000ms : 20ms);
}

void evict(const fs::path& folder, uint64_t limitBytes) {
    uint64_t kept = 0;
    for (const QFileInfo& report : QDir(folder).entryInfoList(QDir::Files, QDir::Time)) {
        kept += static_cast<uint64_t>(report.size());
        if (kept > limitBytes)
            QFile::remove(report.filePath());
    }
}

} // namespace

ReportCache::ReportCache(const Comparison& comparison, bool exact, uint64_t limitBytes)
    : m_folder(cacheFolder() / "reports"), m_limitBytes(limitBytes) {
    QCryptographicHash hash(QCryptographicHash::Sha256);
    const auto add = [&](const std::string& text) { hash.addData({text.c_str(), std::ssize(text) + 1}); };
    const auto addFile = [&](const SourceFile& file) {
        add(file.path.string());
        add(textOf(file.stamp));
        m_isUsable &= isSettled(file.stamp);
    };
    add(concat(QUANTLOUPE_VERSION " ", textOf(programStamp()), " ", currentSimdTarget(), exact ? " exact" : "",
               comparison.reference() ? "" : " alone"));
    for (const ModelPtr& model : comparison.models())
        add(concat("model ", model->checkpoint().files.size()));
    std::ranges::for_each(comparison.files(), addFile);
    // A report that would push out most others is not worth its writing.
    constexpr uint64_t kLeastEntryBytes = 1000;
    m_isUsable &= comparison.extras().stored.empty() && !comparison.extras().share &&
                  comparison.jobs().size() * comparison.models().size() * kLeastEntryBytes <= limitBytes;
    if (!m_isUsable)
        return;
    add(comparison.extras().only ? comparison.extras().only->source() : "");
    m_key = hash.result().toHex().toStdString();
}

// The key holds the program's stamp, so the hash need not be the same in another build.
fs::path ReportCache::pathOf(const std::string& content) const {
    return m_folder / concat(m_key, "-", std::hash<std::string>()(content), ".json");
}

std::optional<Report> ReportCache::load() const {
    if (!m_isUsable)
        return std::nullopt;
    for (const QFileInfo& found :
         QDir(m_folder).entryInfoList({QString::fromStdString(m_key + "-*.json")}, QDir::Files)) {
        const fs::path path = found.filesystemFilePath();
        try {
            const std::string content = readWholeFile(path, m_limitBytes);
            if (pathOf(content).filename() != path.filename())
                continue;
            std::error_code readOnly;
            fs::last_write_time(path, fs::file_time_type::clock::now(), readOnly);
            return readReport(content, path);
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): it is measured again
        }
    }
    return std::nullopt;
}

void ReportCache::store(const Report& report) const {
    // A read may have failed for a passing reason, such as a network disk.
    const bool hasUnreadable = std::ranges::any_of(report.tensors, [](const RecordPtr& record) {
        return std::ranges::count(record->candidates, Status::Unreadable, &Entry::status) > 0;
    });
    if (!m_isUsable || hasUnreadable)
        return;
    try {
        createFolder(m_folder);
        if (const std::string content = reportJson(report); content.size() <= m_limitBytes)
            writeWholeFile(pathOf(content), content);
        evict(m_folder, m_limitBytes);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the results are not affected
    }
}

} // namespace ql
