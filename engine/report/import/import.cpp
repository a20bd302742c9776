#include "engine/report/import/import.h"

#include "engine/containers/locate.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/report/import/config.h"
#include "engine/report/import/json_report.h"

#include <QFile>
#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxBytes = 2'000'000'000;

bool leadsToWeights(const fs::path& path) {
    try {
        const Location location = locateModel(path);
        return std::ranges::any_of(location.files,
                                   [&](const std::string& file) { return fs::exists(location.folder / file); });
    } catch (const Error&) {
        return false;
    }
}

} // namespace

bool isImportable(const fs::path& path) {
    const std::string name = path.filename().string();
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || name.ends_with(".index.json"))
        return false;
    if (name.ends_with("config.json") || name == Manifest::kFileName)
        return !leadsToWeights(path);
    QFile file(path);
    QByteArray start = file.open(QIODevice::ReadOnly) ? file.read(64) : QByteArray();
    // A safetensors file may start with a brace too, but its first eight bytes hold zeros.
    return !start.contains('\0') && start.replace("\xEF\xBB\xBF", "").trimmed().startsWith('{');
}

Report importFile(const fs::path& path) {
    const std::string text = readWholeFile(path, kMaxBytes);
    const Json root = parseJson(text, path.string());
    if (root.contains("format_version"))
        return readReport(root, path);
    const ModelConfig config = configOfText(text, path);
    if (!config.quantization)
        throw Error(path.string(), "is JSON, but neither a Quantloupe report nor a model's index or config");
    Report report = reportOfConfig(config);
    report.setLabels({path.stem().string()});
    return report;
}

} // namespace ql
