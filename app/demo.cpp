#include "app/demo.h"

#include "engine/core/error.h"
#include "engine/core/files.h"

#include <QDir>

namespace ql {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> write(const fs::path& folder, bool mayReplace) {
    std::vector<fs::path> models;
    std::vector<std::pair<fs::path, std::string>> missing;
    for (const std::string model : {"original", "w4", "mixed", "damaged"}) {
        models.push_back(folder / model);
        for (const QString& name : QDir(QString::fromStdString(":/demo/" + model)).entryList(QDir::Files)) {
            const fs::path path = folder / model / name.toStdString();
            std::string bytes = readResource("demo/" + model + "/" + name.toStdString());
            const QFileInfo existing(path);
            if (existing.exists() && existing.size() == std::ssize(bytes) && readWholeFile(path, bytes.size()) == bytes)
                continue;
            if (existing.exists() && !mayReplace)
                throw Error(path.string(), "exists and is not the demo's; choose another folder");
            missing.emplace_back(path, std::move(bytes));
        }
    }
    for (const auto& [path, bytes] : missing) {
        createFolder(path.parent_path());
        writeWholeFile(path, bytes);
    }
    return models;
}

} // namespace

std::vector<fs::path> writeDemo(const fs::path& folder) {
    return write(folder, false);
}
std::vector<fs::path> writeDemoToCache() {
    return write(cacheFolder() / "demo", true);
}

} // namespace ql
