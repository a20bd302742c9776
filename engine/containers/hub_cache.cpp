#include "engine/containers/hub_cache.h"

#include "engine/core/files.h"
#include "engine/core/text.h"

#include <QDir>
#include <QtGlobal>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRepoPrefix = "models--";

/// In the order of huggingface_hub's constants.py.
fs::path hubCacheFolder() {
    const std::initializer_list<std::pair<const char*, const char*>> places = {
        {"HF_HUB_CACHE", ""}, {"HUGGINGFACE_HUB_CACHE", ""}, {"HF_HOME", "hub"}, {"XDG_CACHE_HOME", "huggingface/hub"}};
    for (const auto& [variable, below] : places) {
        if (!qEnvironmentVariableIsEmpty(variable))
            return fs::path(qEnvironmentVariable(variable).toStdString()) / below;
    }
    return fs::path(QDir::homePath().toStdString()) / ".cache/huggingface/hub";
}

} // namespace

std::optional<fs::path> findCachedRepo(std::string_view repoId) {
    const std::vector<std::string_view> words = split(repoId, '/');
    const fs::path folder = hubCacheFolder() / concat(kRepoPrefix, join(words, "--"));
    std::error_code ignored;
    return words.size() <= 2 && fs::is_directory(folder, ignored) ? std::optional(folder) : std::nullopt;
}

std::optional<fs::path> currentSnapshot(const fs::path& folder) {
    const QFileInfoList snapshots =
        QDir(folder / "snapshots").entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Time);
    if (snapshots.isEmpty())
        return std::nullopt;
    if (fs::is_regular_file(folder / "refs/main")) {
        const QString revision = QString::fromStdString(readWholeFile(folder / "refs/main", 1024)).trimmed();
        for (const QFileInfo& snapshot : snapshots) {
            if (snapshot.fileName() == revision)
                return snapshot.filesystemFilePath();
        }
    }
    return snapshots.front().filesystemFilePath();
}

bool isCachedBlob(const fs::path& file) {
    return file.parent_path().filename() == "blobs" &&
           file.parent_path().parent_path().filename().string().starts_with(kRepoPrefix);
}

std::optional<std::string> repoIdOfSnapshot(const fs::path& folder) {
    const std::string repo = folder.parent_path().parent_path().filename().string();
    if (folder.parent_path().filename() != "snapshots" || !repo.starts_with(kRepoPrefix))
        return std::nullopt;
    return QString::fromStdString(repo.substr(kRepoPrefix.size())).replace("--", "/").toStdString();
}

} // namespace ql
