#include "engine/core/files.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <QFile>
#include <QFileInfo>
#include <QSaveFile>
#include <QStandardPaths>

namespace ql {

std::string readWholeFile(const std::filesystem::path& path, uint64_t limitBytes) {
    const QFileInfo info(path);
    if (info.exists() && !info.isFile())
        throw Error(path.string(), "is not a regular file");
    QFile file(path);
    if (!file.open(QIODevice::ReadOnly))
        throw Error(path.string(), file.errorString().toStdString());
    if (static_cast<uint64_t>(file.size()) > limitBytes)
        throw Error(path.string(), concat("is larger than the limit of ", humanBytes(limitBytes)));
    std::string bytes(static_cast<size_t>(file.size()), '\0');
    if (file.read(bytes.data(), file.size()) != file.size())
        throw Error(path.string(), file.errorString().toStdString());
    return bytes;
}

void writeWholeFile(const std::filesystem::path& path, std::string_view bytes) {
    const auto write = [&](QFileDevice& file, const auto& finish) {
        const auto data = QByteArray::fromRawData(bytes.data(), static_cast<qsizetype>(bytes.size()));
        // QSaveFile::commit() in Qt 6.4 renames even if its own flush has failed.
        if (!file.open(QIODevice::WriteOnly) || file.write(data) != data.size() || !file.flush() || !finish())
            throw Error(path.string(), "cannot be written: " + file.errorString().toStdString());
    };
    const QFileInfo info(path);
    if (info.exists() && !info.isFile() && !info.isDir()) {
        // A pipe or device is written to; saving by rename would replace it.
        QFile device(path);
        write(device, [] { return true; });
    } else {
        QSaveFile file(info.filePath());
        write(file, [&] { return file.commit(); });
    }
}

void createFolder(const std::filesystem::path& path) {
    std::error_code error;
    std::filesystem::create_directories(path, error);
    if (error)
        throw Error(path.string(), "the folder cannot be created: " + error.message());
}

std::string readResource(std::string_view name) {
    return readWholeFile(concat(":/", name), UINT64_MAX);
}

std::filesystem::path cacheFolder() {
    return std::filesystem::path(QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation).toStdString()) /
           "quantloupe";
}

} // namespace ql
