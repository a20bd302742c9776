#include "app/window/main_window.h"

#include "app/window/menus.h"
#include "app/window/notices.h"
#include "app/window/recent_items.h"
#include "app/window/run_status.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/theme.h"
#include "widgets/qt_text.h"
#include "widgets/views/compare_view.h"
#include "widgets/views/findings_view.h"
#include "widgets/views/layer_panel.h"
#include "widgets/views/models_view.h"
#include "widgets/views/overrides_view.h"
#include "widgets/views/overview_view.h"
#include "widgets/views/plan_view.h"
#include "widgets/views/table_view.h"
#include "widgets/views/tensor_view.h"

#include <QApplication>
#include <QDragEnterEvent>
#include <QScreen>
#include <QSettings>
#include <QSplitter>
#include <QStackedWidget>
#include <QStatusBar>
#include <QTabWidget>

namespace ql {
namespace {

constexpr auto kGeometryKey = "layout/geometry";

QString keyOf(const QSplitter& splitter) {
    return "layout/" + splitter.objectName();
}

} // namespace

void setUpApplication() {
    QApplication::setOrganizationName("quantloupe");
    QApplication::setApplicationName("quantloupe");
    QApplication::setApplicationDisplayName("Quantloupe");
    QApplication::setDesktopFileName(QUANTLOUPE_APP_ID);
    QApplication::setWindowIcon(QIcon(":/icons/quantloupe.svg"));
    applyTheme(QSettings().value("theme").toString());
}

MainWindow::MainWindow()
    : m_pages(new QStackedWidget), m_start(new StartPage), m_slots(new SlotBar), m_notices(new NoticeBar),
      m_tabs(new QTabWidget) {
    setAcceptDrops(true);
    m_pages->addWidget(m_start);
    m_pages->addWidget(makeWorkspace());
    QWidget* central = makeColumn({m_slots, m_notices, m_pages}, 6);
    central->layout()->setContentsMargins(6, 4, 6, 0);
    setCentralWidget(central);
    addStatusBar();
    connectStartPage();
    connectSlotBar();

    ViewState* state = &m_session.state();
    connect(&m_session, &Session::lineupChanged, this, &MainWindow::showLineup);
    connect(&m_session, &Session::problemsChanged, this, [this] {
        m_notices->forgetClosed();
        showNotices();
    });
    connect(state, &ViewState::changed, this, &MainWindow::showNotices);
    connect(state, &ViewState::reportReset, this, [this, state] {
        m_pages->setCurrentIndex(state->isEmpty() ? 0 : 1);
        if (state->isEmpty())
            m_tabs->setCurrentIndex(0);
        else if (state->report().origin == Origin::Config)
            m_tabs->setCurrentWidget(findChild<OverridesView*>());
    });
    showLineup();
    restoreLayout();
}

// The views refer to the session, which as a member would go before them.
MainWindow::~MainWindow() {
    m_session.disconnect(this);
    m_session.state().disconnect(this);
    delete takeCentralWidget();
}

QWidget* MainWindow::makeWorkspace() {
    ViewState& state = m_session.state();
    auto* layers = new LayerPanel(state);
    auto* tensor = new TensorView(state);
    m_tabs->setObjectName("views");
    m_tabs->addTab(new OverviewView(state), tr("Overview"));
    m_tabs->addTab(tensor, tr("Tensor"));
    m_tabs->addTab(new CompareView(state), tr("Compare"));
    m_tabs->addTab(new OverridesView(state), tr("Overrides"));
    m_tabs->addTab(new PlanView(state), tr("Plan"));
    m_tabs->addTab(new TableView(state), tr("Table"));
    const int findings = m_tabs->addTab(new FindingsView(state), tr("Findings"));
    m_tabs->addTab(new ModelsView(state), tr("Models"));
    m_tabs->setDocumentMode(true);
    connect(&m_session, &Session::planOpened, this, [this] { m_tabs->setCurrentWidget(findChild<PlanView*>()); });
    connect(&state, &ViewState::tensorOpened, this, [this, tensor] { m_tabs->setCurrentWidget(tensor); });
    connect(&state, &ViewState::changed, this, [this, &state, findings] {
        const size_t count = state.report().findings.size();
        m_tabs->setTabText(findings, count > 0 ? tr("Findings (%1)").arg(count) : tr("Findings"));
    });
    addMenus(*this, m_session, *m_tabs, *layers);
    return makeSplitter("main", Qt::Horizontal, {layers, m_tabs}, {23, 77});
}

void MainWindow::connectStartPage() {
    const auto open = [this](const std::filesystem::path& path) { m_session.open({path}); };
    connect(m_start, &StartPage::browseRequested, this,
            [this, open](Pick pick) { pickModel(this, tr("Choose a model"), pick, open); });
    connect(m_start, &StartPage::pathEntered, this, open);
    connect(m_start, &StartPage::demoRequested, &m_session, &Session::openDemo);
    connect(m_start, &StartPage::recentChosen, &m_session, &Session::openRecent);
}

void MainWindow::connectSlotBar() {
    connect(m_slots, &SlotBar::chosen, &m_session, &Session::put);
    connect(m_slots, &SlotBar::swapped, &m_session, &Session::swap);
    connect(m_slots, &SlotBar::importanceChosen, this,
            [this](const std::filesystem::path& path) { m_session.add({path}); });
    connect(m_slots, &SlotBar::importanceRemoved, &m_session, &Session::removeImportance);
    connect(m_slots, &SlotBar::adapterChosen, &m_session, &Session::setAdapter);
    connect(m_slots, &SlotBar::adapterRemoved, &m_session, &Session::removeAdapter);
    connect(m_slots, &SlotBar::removed, &m_session, &Session::remove);
    connect(m_slots, &SlotBar::relabelled, &m_session, &Session::relabel);
}

void MainWindow::addStatusBar() {
    constexpr int kMessageMilliseconds = 8000;
    auto* status = new RunStatus(m_session.bridge());
    statusBar()->addPermanentWidget(status);
    statusBar()->setSizeGripEnabled(false);
    statusBar()->setContentsMargins(4, 0, 6, 0);
    connect(&m_session.bridge(), &EngineBridge::noted, this,
            [this](const QString& message) { statusBar()->showMessage(message, kMessageMilliseconds); });
    connect(&m_session.state(), &ViewState::reportReset, status, &RunStatus::clear);
}

void MainWindow::showLineup() {
    std::vector<const ModelInfo*> models;
    for (const SourcePtr& source : m_session.lineup().bySlot())
        models.push_back(source ? &source->info : nullptr);
    m_slots->setModels(models);
    const ImportancePtr& importance = m_session.lineup().importance;
    const SourcePtr& adapter = m_session.lineup().adapter;
    m_slots->setExtras(importance ? qs(importance->source().name) : QString(),
                       adapter ? qs(adapter->info.label) : QString());
    m_slots->setVisible(!m_session.lineup().isEmpty());
    m_start->setRecent(recentItems());
    const std::string_view imported =
        m_session.isSavedReport() ? originName(m_session.lineup().stored().front()->stored.report->origin) : "";
    setWindowTitle(m_session.title().replace("[*]", "[*][*]") +
                   (m_session.isSavedReport()
                        ? QStringLiteral(" (%1)").arg(imported.empty() ? tr("saved report") : qs(imported))
                        : QString()));
    showNotices();
}

void MainWindow::showNotices() {
    m_notices->setNotices(noticesOf(m_session, {[this](Slot slot) { m_slots->browse(slot, Pick::Folder); },
                                                [this] { m_tabs->setCurrentWidget(findChild<ModelsView*>()); },
                                                [this] { m_tabs->setCurrentWidget(findChild<FindingsView*>()); }}));
}

void MainWindow::restoreLayout() {
    const QSettings settings;
    if (!restoreGeometry(settings.value(kGeometryKey).toByteArray())) {
        const QSize wanted(1500, 940);
        resize(wanted.boundedTo(screen()->availableSize() * 0.9));
        if (size() != wanted)
            setWindowState(Qt::WindowMaximized);
    }
    for (QSplitter* splitter : centralWidget()->findChildren<QSplitter*>()) {
        splitter->restoreState(settings.value(keyOf(*splitter)).toByteArray());
        // Only what the user has moved is kept, so that the rest keeps its proportions in a window of any size.
        connect(splitter, &QSplitter::splitterMoved, this,
                [splitter] { QSettings().setValue(keyOf(*splitter), splitter->saveState()); });
    }
}

void MainWindow::closeEvent(QCloseEvent* event) {
    QSettings().setValue(kGeometryKey, saveGeometry());
    QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(!droppedPaths(*event).empty());
}
void MainWindow::dropEvent(QDropEvent* event) {
    m_session.add(droppedPaths(*event));
}

} // namespace ql
