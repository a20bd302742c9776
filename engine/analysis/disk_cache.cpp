#include "engine/analysis/disk_cache.h"

#include "engine/core/files.h"
#include "engine/core/simd.h"
#include "engine/core/text.h"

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
    for (const QFileInfo& entry : QDir(folder).entryInfoList(QDir::Files, QDir::Time)) {
        kept += static_cast<uint64_t>(entry.size());
        if (kept > limitBytes)
            QFile::remove(entry.filePath());
    }
}

} // namespace

CacheKey::CacheKey() {
    add(concat(QUANTLOUPE_VERSION " ", textOf(programStamp()), " ", currentSimdTarget()));
}

CacheKey& CacheKey::add(std::string_view text) {
    m_parts += concat(text, '\0');
    return *this;
}

CacheKey& CacheKey::add(const SourceFile& file) {
    m_isSettled &= isSettled(file.stamp);
    return add(file.path.string()).add(textOf(file.stamp));
}

std::string CacheKey::hash() const {
    return m_isSettled ? QCryptographicHash::hash(m_parts, QCryptographicHash::Sha256).toHex().toStdString() : "";
}

CacheEntry::CacheEntry(std::string_view folder, const CacheKey& key, uint64_t limitBytes)
    : m_folder(cacheFolder() / folder), m_key(key.hash()), m_limitBytes(limitBytes) {}

// The key holds the program's stamp, so the hash need not be the same in another build.
fs::path CacheEntry::pathOf(const std::string& content) const {
    return m_folder / concat(m_key, "-", std::hash<std::string>()(content));
}

std::vector<fs::path> CacheEntry::files() const {
    std::vector<fs::path> paths;
    if (!isUsable())
        return paths;
    for (const QFileInfo& found : QDir(m_folder).entryInfoList({QString::fromStdString(m_key + "-*")}, QDir::Files))
        paths.push_back(found.filesystemFilePath());
    return paths;
}

std::optional<std::string> CacheEntry::load() const {
    for (const fs::path& path : files()) {
        try {
            std::string content = readWholeFile(path, m_limitBytes);
            if (pathOf(content).filename() != path.filename())
                continue;
            std::error_code readOnly;
            fs::last_write_time(path, fs::file_time_type::clock::now(), readOnly);
            return content;
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): it is measured again
        }
    }
    return std::nullopt;
}

void CacheEntry::store(const std::string& content) const {
    if (!isUsable() || content.size() > m_limitBytes)
        return;
    try {
        createFolder(m_folder);
        writeWholeFile(pathOf(content), content);
        evict(m_folder, m_limitBytes);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the results are not affected
    }
}

} // namespace ql
