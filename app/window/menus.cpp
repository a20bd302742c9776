#include "app/window/menus.h"

#include "app/outputs.h"
#include "app/window/session.h"
#include "widgets/parts/theme.h"
#include "widgets/qt_text.h"
#include "widgets/views/manual_window.h"

#include <QActionGroup>
#include <QMainWindow>
#include <QMenuBar>
#include <QMessageBox>
#include <QSettings>
#include <QTabWidget>

namespace ql {
namespace {

namespace fs = std::filesystem;

QString tr(const char* text) {
    return QObject::tr(text);
}

void enableWhileOpen(Session& session, const QList<QAction*>& actions) {
    const auto update = [&session, actions] {
        for (QAction* action : actions)
            action->setEnabled(!session.state().isEmpty());
    };
    QObject::connect(&session.state(), &ViewState::reportReset, actions.front(), update);
    update();
}

void addFileMenu(QMainWindow& window, Session& session) {
    QMenu& menu = *window.menuBar()->addMenu(tr("&File"));
    const auto browse = [&window, &session](void (Session::*action)(const Paths&)) {
        return [&window, &session, action] {
            pickModel(&window, tr("Choose a file or a folder"),
                      [&session, action](const fs::path& path) { (session.*action)({path}); });
        };
    };
    menu.addAction(tr("&Open…"), &window, browse(&Session::open))
        ->setShortcuts({QKeySequence::Open, QKeySequence("Ctrl+Shift+O")});
    QAction* add = menu.addAction(tr("&Add a model…"), QKeySequence("Ctrl+Shift+A"), &window, browse(&Session::add));
    QMenu* recent = menu.addMenu(tr("Open &recent"));
    QObject::connect(&menu, &QMenu::aboutToShow, recent, [recent, &session] {
        recent->clear();
        for (const RecentItem& item : session.recent())
            recent->addAction(plainCaption(item.title), recent, [&session, item] { session.openRecent(item); });
        recent->setEnabled(!recent->isEmpty());
    });
    menu.addAction(tr("Open the &demo"), &session, &Session::openDemo);
    menu.addSeparator();
    enableWhileOpen(session, {add, menu.addAction(tr("Re&load"), QKeySequence(Qt::Key_F5), &session, &Session::reload),
                              menu.addAction(tr("&Close"), QKeySequence("Ctrl+W"), &session, &Session::close)});
    menu.addAction(tr("Ca&ncel what is running"), QKeySequence(Qt::Key_Escape), &session.bridge(),
                   &EngineBridge::cancel);
    menu.addAction(tr("&Quit"), QKeySequence("Ctrl+Q"), &window, &QWidget::close);
}

void addExportMenu(QMainWindow& window, Session& session) {
    QMenu& menu = *window.menuBar()->addMenu(tr("&Export"));
    const auto addFile = [&](const QString& caption, const QKeySequence& keys, const QString& name,
                             fs::path OutputRequest::* field) {
        menu.addAction(caption + "…", keys, &window, [&window, &session, caption, name, field] {
            pickOutputFile(&window, QString(caption).remove(u'&'), name, [&session, field](const fs::path& path) {
                OutputRequest request;
                request.*field = path;
                session.exportFiles(request);
            });
        });
    };
    menu.addAction(tr("&Model card, with PNG plots…"), QKeySequence("Ctrl+M"), &window,
                   [&window, &session] { exportModelCard(window, session); });
    menu.addAction(tr("Model card, with S&VG plots…"), &window,
                   [&window, &session] { exportModelCard(window, session, PlotFormat::Svg); });
    addFile(tr("Every &tensor, as CSV"), QKeySequence("Ctrl+E"), "tensors.csv", &OutputRequest::csv);
    addFile(tr("&Summary, as CSV"), {}, "summary.csv", &OutputRequest::summaryCsv);
    addFile(tr("Whole &report, as JSON"), QKeySequence::Save, "report.json", &OutputRequest::json);
    QMenu* plots = menu.addMenu(tr("All &plots"));
    for (const std::string_view name : kPlotFormatNames) {
        plots->addAction(qs(name).toUpper() + "…", &window,
                         [&window, &session, format = plotFormatNamed(name).value()] {
                             pickOutputFolder(&window, tr("Choose a folder for the plots"),
                                              [&session, format](const fs::path& path) {
                                                  const Scene scene = session.state().scene();
                                                  session.exportFiles({.plotFolder = path,
                                                                       .plotFormat = format,
                                                                       .metric = scene.metric,
                                                                       .compared = scene.shown});
                                              });
                         });
    }
    enableWhileOpen(session, menu.actions());
}

void addViewMenu(QMainWindow& window, Session& session, QTabWidget& tabs, const std::function<void()>& findLayer) {
    QMenu& menu = *window.menuBar()->addMenu(tr("&View"));
    for (int tab = 0; tab < tabs.count(); ++tab)
        menu.addAction(tabs.tabText(tab), QKeySequence(QStringLiteral("Ctrl+%1").arg(tab + 1)), &tabs,
                       [&tabs, tab] { tabs.setCurrentIndex(tab); });
    menu.addSeparator();
    menu.addAction(tr("&Filter layers"), QKeySequence::Find, &window, findLayer);
    for (const bool isNext : {true, false}) {
        menu.addAction(isNext ? tr("&Next tensor") : tr("&Previous tensor"),
                       QKeySequence(isNext ? "Ctrl+Down" : "Ctrl+Up"), &window, [&state = session.state(), isNext] {
                           const std::optional<TensorId> current = state.selection();
                           if (!current)
                               state.select(TensorId{0});
                           else if (isNext || *current > 0)
                               state.select(TensorId{isNext ? *current + 1 : *current - 1});
                       });
    }
    menu.addAction(tr("&Swap A and B"), QKeySequence("Ctrl+B"), &window, [&session] { session.swap(kSlotA, kSlotB); });
    enableWhileOpen(session, menu.actions());
    menu.addSeparator();
    auto* themes = new QActionGroup(&menu);
    for (const auto& [caption, name] :
         {std::pair{tr("Follow the des&ktop"), "system"}, {tr("&Light"), "light"}, {tr("&Dark"), "dark"}}) {
        QAction* action = themes->addAction(menu.addAction(caption, &window, [theme = QString(name)] {
            QSettings().setValue("theme", theme);
            applyTheme(theme);
        }));
        action->setCheckable(true);
        action->setChecked(QSettings().value("theme", "system") == name);
    }
}

void addHelpMenu(QMainWindow& window) {
    QMenu& menu = *window.menuBar()->addMenu(tr("&Help"));
    menu.addAction(tr("&Manual"), QKeySequence::HelpContents, &window,
                   [&window] { showManual(&window, "docs/window.md"); });
    menu.addAction(tr("What &good figures look like"), &window, [&window] { showManual(&window, kPageOnFigures); });
    menu.addSeparator();
    menu.addAction(tr("&About Quantloupe"), &window, [&window] {
        QMessageBox::about(&window, tr("About Quantloupe"),
                           tr("Quantloupe " QUANTLOUPE_VERSION
                              " inspects quantized model weights. It uses no network and never writes to a model.\n\n"
                              "Free software under the GNU GPL, version 3 or later, with no warranty."));
    });
}

} // namespace

// It depends on nothing that is chosen in the window, so that the command line writes the same.
void exportModelCard(QMainWindow& window, Session& session, PlotFormat format) {
    pickOutputFile(&window, tr("Save a section for the model card"), "quantization.md",
                   [&session, format](const fs::path& path) {
                       session.exportFiles({.markdown = path,
                                            .plotFolder = path.parent_path() / (path.stem().string() + "-plots"),
                                            .plotFormat = format});
                   });
}

void addMenus(QMainWindow& window, Session& session, QTabWidget& tabs, const std::function<void()>& findLayer) {
    addFileMenu(window, session);
    addExportMenu(window, session);
    addViewMenu(window, session, tabs, findLayer);
    addHelpMenu(window);
}

} // namespace ql
