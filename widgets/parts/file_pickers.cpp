#include "widgets/parts/file_pickers.h"

#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QSettings>

namespace ql {
namespace {

QFileDialog* makeDialog(QWidget* parent, const QString& title, const QString& settingsKey, PathHandler chosen) {
    auto* dialog = new QFileDialog(parent->window(), title, QSettings().value(settingsKey).toString());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [settingsKey, chosen = std::move(chosen)](const QString& file) {
                         QSettings().setValue(settingsKey, QFileInfo(file).absolutePath());
                         chosen(file.toStdString());
                     });
    return dialog;
}

void openForFolder(QFileDialog* dialog) {
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
}

} // namespace

void pickModel(QWidget* parent, const QString& title, Pick pick, PathHandler chosen) {
    QFileDialog* dialog = makeDialog(parent, title, QStringLiteral("folders/models"), std::move(chosen));
    // In the Hugging Face cache every file is a link to a blob that has neither its name nor its config beside it.
    dialog->setOption(QFileDialog::DontResolveSymlinks);
    if (pick == Pick::Folder) {
        openForFolder(dialog);
        return;
    }
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->setNameFilters({QObject::tr("Models and reports (*.safetensors *.gguf *.bin *.pt *.pth *.ckpt *.dat "
                                        "*.imatrix *.json *.csv *.txt *.log)"),
                            QObject::tr("All files (*)")});
    dialog->open();
}

void pickText(QWidget* parent, const QString& title, PathHandler chosen) {
    QFileDialog* dialog = makeDialog(parent, title, QStringLiteral("folders/texts"), std::move(chosen));
    dialog->setFileMode(QFileDialog::ExistingFile);
    dialog->open();
}

void pickOutputFolder(QWidget* parent, const QString& title, PathHandler chosen) {
    openForFolder(makeDialog(parent, title, QStringLiteral("folders/exports"), std::move(chosen)));
}

void pickOutputFile(QWidget* parent, const QString& title, const QString& suggestedName, PathHandler chosen) {
    QFileDialog* dialog = makeDialog(parent, title, QStringLiteral("folders/exports"), std::move(chosen));
    const QString suffix = QFileInfo(suggestedName).suffix();
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(suffix);
    dialog->setNameFilter(QStringLiteral("%1 (*.%2)").arg(suffix.toUpper(), suffix));
    dialog->selectFile(suggestedName);
    dialog->open();
}

Paths droppedPaths(const QDropEvent& event) {
    Paths paths;
    for (const QUrl& url : event.mimeData()->urls()) {
        if (url.isLocalFile())
            paths.emplace_back(url.toLocalFile().toStdString());
    }
    return paths;
}

} // namespace ql
