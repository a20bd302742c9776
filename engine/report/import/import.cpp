#include "engine/report/import/import.h"

#include "engine/containers/locate.h"
#include "engine/containers/model_config.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/report/import/error_csv.h"
#include "engine/report/import/exported_plan.h"
#include "engine/report/import/foreign_json.h"
#include "engine/report/import/json_report.h"
#include "engine/report/import/llama_log.h"
#include "engine/report/import/page_text.h"
#include "engine/report/report_fields.h"

#include <QFileInfo>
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

std::string startOf(const fs::path& path) {
    QFile file(path);
    return QFileInfo(file).isFile() && file.open(QIODevice::ReadOnly) ? file.read(64).toStdString() : std::string();
}

Report reportOfText(std::string_view bytes, const fs::path& path) {
    checkErrorCsvSize(bytes);
    const std::string text = pageText(bytes);
    std::optional<Report> report = reportOfErrorCsv(text, path);
    if (!report)
        report = reportOfLlamaLog(text, path);
    if (const std::string json = report ? "" : jsonIn(text); contains(json, concat('"', kReportFormatName, '"')))
        report = readReport(json, path);
    else if (!json.empty())
        report = reportOfForeignJson(parseJson(json, path.string()), json, path);
    if (!report)
        throw Error(concat("is not a file that Quantloupe knows. ", kWhatOpens));
    return std::move(*report);
}

} // namespace

bool isImportable(const fs::path& path) {
    const std::string name = path.filename().string();
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || name.ends_with(".index.json"))
        return false;
    if (isConfigName(name) || name == Manifest::kFileName)
        return !leadsToWeights(path);
    // A model's file has its own messages, also when it is a web page or an LFS pointer.
    if (std::ranges::contains(kWeightSuffixes, lowerCase(path.extension().string())))
        return false;
    // Every container has zeros in its first bytes.
    return !contains(pageText(startOf(path)), std::string(1, '\0'));
}

std::optional<SavedPlan> importPlan(const fs::path& path) {
    constexpr uint64_t kMaxPlanBytes = 64'000'000;
    std::error_code ignored;
    return fs::file_size(path, ignored) > kMaxPlanBytes ? std::nullopt
                                                        : planOfExport(pageText(readWholeFile(path, kMaxPlanBytes)));
}

Report importFile(const fs::path& path) {
    try {
        if (startOf(path).starts_with(concat(R"({"format":")", kReportFormatName)))
            return readReport(readWholeFile(path, kMaxReportBytes), path);
        return reportOfText(readWholeFile(path, kMaxTextBytes), path);
    } catch (const Error& error) {
        if (error.problem().file == path.string())
            throw;
        throw Error(path.string(), error.what());
    }
}

} // namespace ql
