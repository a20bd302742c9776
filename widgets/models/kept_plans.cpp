#include "widgets/models/kept_plans.h"

#include "engine/report/export/json_report.h"
#include "engine/report/import/json_report.h"
#include "widgets/qt_text.h"

#include <QCryptographicHash>
#include <QDir>
#include <QSaveFile>
#include <QStandardPaths>

namespace ql {
namespace {

/// It holds a file for each quantizer.
QDir folderOf(const Model& model) {
    const QByteArray hash = QCryptographicHash::hash(model.checkpoint().path.native(), QCryptographicHash::Sha256);
    return {QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/quantloupe/plans/" +
            hash.toHex().first(16)};
}

} // namespace

// The file is a report that holds nothing else, so that later releases read it as they read any.
bool keepPlan(const Model& model, const SavedPlan& plan) {
    Report report{.candidates = {{.label = model.checkpoint().label}}};
    report.plan = plan;
    const QDir folder = folderOf(model);
    QSaveFile file(folder.filePath(qs(plan.quantizer + ".json")));
    return folder.mkpath(".") && file.open(QIODevice::WriteOnly) &&
           file.write(QByteArray::fromStdString(reportJson(report))) > 0 && file.commit();
}

std::optional<SavedPlan> keptPlanOf(const Model& model, std::optional<Quantizer> quantizer) {
    const QString name = (quantizer ? qs(nameOf(*quantizer)) : "*") + ".json";
    for (const QFileInfo& newest : folderOf(model).entryInfoList({name}, QDir::Files, QDir::Time)) {
        QFile file(newest.filePath());
        try {
            const Report report = readReport(file.open(QIODevice::ReadOnly) ? file.readAll().toStdString() : "",
                                             file.filesystemFileName());
            if (report.plan)
                return *report.plan;
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): a damaged file must not keep the user from planning
        }
    }
    return std::nullopt;
}

} // namespace ql
