#include "app/window/menus.h"

#include "app/outputs.h"
#include "app/window/recent_items.h"
#include "app/window/session.h"
#include "widgets/parts/theme.h"
#include "widgets/qt_text.h"
#include "widgets/views/layer_panel.h"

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
    const auto browse = [&window, &session](Pick pick, void (Session::*action)(const Paths&)) {
        return [&window, &session, pick, action] {
            pickModel(&window, tr("Choose a model"), pick,
                      [&session, action](const fs::path& path) { (session.*action)({path}); });
        };
    };
    menu.addAction(tr("&Open a folder…"), QKeySequence::Open, &window, browse(Pick::Folder, &Session::open));
    menu.addAction(tr("Open a &file or report…"), QKeySequence("Ctrl+Shift+O"), &window,
                   browse(Pick::File, &Session::open));
    QAction* add =
        menu.addAction(tr("&Add a model…"), QKeySequence("Ctrl+Shift+A"), &window, browse(Pick::Folder, &Session::add));
    QMenu* recent = menu.addMenu(tr("Open &recent"));
    QObject::connect(&menu, &QMenu::aboutToShow, recent, [recent, &session] {
        recent->clear();
        for (const RecentItem& item : recentItems())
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
    const auto save = [&session](OutputRequest request) {
        request.metric = &session.state().metric();
        request.candidates = session.state().shown();
        session.bridge().save(prepareOutputs(session.reportToSave(), request));
    };
    const auto addFile = [&](const QString& caption, const QKeySequence& keys, const QString& name,
                             fs::path OutputRequest::* field) {
        menu.addAction(caption + "…", keys, &window, [&window, save, caption, name, field] {
            pickOutputFile(&window, QString(caption).remove(u'&'), name, [save, field](const fs::path& path) {
                OutputRequest request;
                request.*field = path;
                if (field == &OutputRequest::markdown)
                    request.plotFolder = path.parent_path() / (path.stem().string() + "-plots");
                save(request);
            });
        });
    };
    addFile(tr("&Model card section, as Markdown with plots"), QKeySequence("Ctrl+M"), "quantization.md",
            &OutputRequest::markdown);
    addFile(tr("Every &tensor, as CSV"), QKeySequence("Ctrl+E"), "tensors.csv", &OutputRequest::csv);
    addFile(tr("&Summary, as CSV"), {}, "summary.csv", &OutputRequest::summaryCsv);
    addFile(tr("Whole &report, as JSON"), QKeySequence::Save, "report.json", &OutputRequest::json);
    QMenu* plots = menu.addMenu(tr("All &plots"));
    for (const std::string_view name : kPlotFormatNames) {
        plots->addAction(qs(name).toUpper() + "…", &window, [&window, save, format = plotFormatNamed(name).value()] {
            pickOutputFolder(&window, tr("Choose a folder for the plots"), [save, format](const fs::path& path) {
                save({.plotFolder = path, .plotFormat = format});
            });
        });
    }
    enableWhileOpen(session, menu.actions());
}

void addViewMenu(QMainWindow& window, Session& session, QTabWidget& tabs, LayerPanel& layers) {
    QMenu& menu = *window.menuBar()->addMenu(tr("&View"));
    for (int tab = 0; tab < tabs.count(); ++tab)
        menu.addAction(tabs.tabText(tab), QKeySequence(QStringLiteral("Ctrl+%1").arg(tab + 1)), &tabs,
                       [&tabs, tab] { tabs.setCurrentIndex(tab); });
    menu.addSeparator();
    menu.addAction(tr("&Filter layers"), QKeySequence::Find, &layers, &LayerPanel::focusFilter);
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
    window.menuBar()->addMenu(tr("&Help"))->addAction(tr("&About Quantloupe"), &window, [&window] {
        QMessageBox::about(&window, tr("About Quantloupe"),
                           tr("Quantloupe " QUANTLOUPE_VERSION
                              " inspects quantized model weights. It uses no network and never writes to a model.\n\n"
                              "Free software under the GNU GPL, version 3 or later, with no warranty."));
    });
}

} // namespace

void addMenus(QMainWindow& window, Session& session, QTabWidget& tabs, LayerPanel& layers) {
    addFileMenu(window, session);
    addExportMenu(window, session);
    addViewMenu(window, session, tabs, layers);
    addHelpMenu(window);
}

} // namespace ql
