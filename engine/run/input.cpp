#include "engine/run/input.h"

#include "engine/report/import/import.h"

namespace ql {

Input openInput(const std::filesystem::path& path) {
    if (isImportable(path))
        return candidatesOf(std::make_shared<Report>(importFile(path)), path);
    if (ImportanceFile::recognizes(path))
        return std::make_shared<const ImportanceFile>(path);
    try {
        return std::make_shared<const Model>(path);
    } catch (const SeveralModels& several) {
        return several;
    }
}

} // namespace ql
