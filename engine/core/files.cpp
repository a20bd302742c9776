#include "engine/core/files.h"

#include "engine/core/error.h"
#include "engine/core/system.h"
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
    // Without a buffer, a failed write is reported by the call that failed, with the system's reason.
    constexpr QIODevice::OpenMode kMode = QIODevice::WriteOnly | QIODevice::Unbuffered;
    const auto require = [&](const QFileDevice& file, bool succeeded) {
        if (!succeeded)
            throw Error(path.string(), "cannot be written: " + file.errorString().toStdString());
    };
    const auto write = [&](QFileDevice& file, bool isOpen) {
        require(file, isOpen);
        // The disk may take only a part. It says why when it is offered the rest.
        for (std::string_view rest = bytes; !rest.empty();) {
            const qint64 written = file.write(std::to_address(rest.begin()), std::ssize(rest));
            require(file, written > 0);
            rest.remove_prefix(static_cast<size_t>(written));
        }
    };
    // A descriptor, pipe or device is written to. Saving by rename would replace what is behind it.
    const QFileInfo info(path);
    if (const std::optional<int> descriptor = descriptorNamedBy(path)) {
        QFile stream;
        write(stream, stream.open(*descriptor, kMode));
    } else if (info.exists() && !info.isFile() && !info.isDir()) {
        QFile device(path);
        write(device, device.open(kMode));
    } else {
        QSaveFile file(info.filePath());
        write(file, file.open(kMode));
        require(file, file.commit());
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
