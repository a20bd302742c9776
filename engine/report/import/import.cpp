#include "engine/report/import/import.h"

#include "engine/containers/locate.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/report/import/error_csv.h"
#include "engine/report/import/foreign_json.h"
#include "engine/report/import/json_report.h"
#include "engine/report/import/llama_log.h"
#include "engine/report/import/page_text.h"
#include "engine/report/report_fields.h"

#include <QFile>
#include <nlohmann/json.hpp>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxReportBytes = 2'000'000'000;
constexpr uint64_t kMaxTextBytes = 500'000'000;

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
    // A model's file has its own messages, also when it is a web page or an LFS pointer.
    if (std::ranges::count(kWeightSuffixes, lowerCase(path.extension().string())) > 0)
        return false;
    QFile file(path);
    // Every container has zeros in its first bytes.
    return file.open(QIODevice::ReadOnly) && !contains(pageText(file.read(64).toStdString()), std::string(1, '\0'));
}

Report importFile(const fs::path& path) {
    std::string bytes = readWholeFile(path, kMaxReportBytes);
    if (bytes.starts_with(concat(R"({"format":")", kReportFormatName)))
        return readReport(parseJson(std::move(bytes), path.string()), path);
    if (bytes.size() > kMaxTextBytes)
        throw Error(path.string(), concat("is larger than the limit of ", humanBytes(kMaxTextBytes), " for text"));
    const std::string text = pageText(bytes);
    std::optional<Report> report = reportOfErrorCsv(text, path);
    if (!report)
        report = reportOfLlamaLog(text, path);
    if (const std::string json = report ? "" : jsonIn(text); !json.empty()) {
        const Json root = parseJson(json, path.string());
        report = textOf(member(root, "format")) == kReportFormatName ? readReport(root, path)
                                                                     : reportOfForeignJson(root, json, path);
    }
    if (!report)
        throw Error(path.string(), concat("is not a file that Quantloupe knows. ", kWhatOpens));
    return std::move(*report);
}

} // namespace ql
