#include "widgets/parts/file_pickers.h"

#include <QDialogButtonBox>
#include <QDropEvent>
#include <QFileDialog>
#include <QMimeData>
#include <QPushButton>
#include <QSettings>

namespace ql {
namespace {

/// No desktop has a dialog that takes either a file or a folder, so this is Qt's own. Open takes what is selected, a
/// double click still enters a folder, and another button takes the folder in view.
class FileOrFolderDialog final : public QFileDialog {
public:
    explicit FileOrFolderDialog(QWidget* parent) : QFileDialog(parent) {
        setOption(DontUseNativeDialog);
        // In the Hugging Face cache every file is a link to a blob that has neither its name nor its config beside it.
        setOption(DontResolveSymlinks);
        setFileMode(ExistingFile);
        setViewMode(List); // the other cuts the long names of a ladder's files
        resize(parent->size().boundedTo({900, 560}));
        QPushButton* here =
            findChild<QDialogButtonBox*>()->addButton(tr("Open this &folder"), QDialogButtonBox::ActionRole);
        here->setObjectName("openThisFolder");
        connect(here, &QPushButton::clicked, this, [this] { takeFolder(directory().absolutePath()); });
    }

protected:
    void accept() override {
        const QString selected = selectedFiles().value(0);
        if (QFileInfo(selected).isDir())
            takeFolder(selected);
        else
            QFileDialog::accept();
    }

private:
    void takeFolder(const QString& folder) {
        Q_EMIT fileSelected(folder);
        done(Accepted);
    }
};

QFileDialog* setUp(QFileDialog* dialog, QWidget* parent, const QString& title, const QString& settingsKey,
                   PathHandler chosen) {
    dialog->setWindowTitle(title);
    dialog->setDirectory(QSettings().value(settingsKey, QDir::currentPath()).toString());
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [settingsKey, chosen = std::move(chosen)](const QString& file) {
                         QSettings().setValue(settingsKey, QFileInfo(file).absolutePath());
                         chosen(file.toStdString());
                     });
    return dialog;
}

QFileDialog* makeDialog(QWidget* parent, const QString& title, const QString& settingsKey, PathHandler chosen) {
    return setUp(new QFileDialog(parent->window()), parent, title, settingsKey, std::move(chosen));
}

} // namespace

void pickModel(QWidget* parent, const QString& title, PathHandler chosen) {
    QFileDialog* dialog = setUp(new FileOrFolderDialog(parent->window()), parent, title,
                                QStringLiteral("folders/models"), std::move(chosen));
    dialog->setOption(QFileDialog::HideNameFilterDetails);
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
    QFileDialog* dialog = makeDialog(parent, title, QStringLiteral("folders/exports"), std::move(chosen));
    dialog->setFileMode(QFileDialog::Directory);
    dialog->setOption(QFileDialog::ShowDirsOnly);
    dialog->open();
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
