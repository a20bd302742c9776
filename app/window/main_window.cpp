#include "app/window/main_window.h"

#include "app/window/menus.h"
#include "app/window/run_status.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/theme.h"
#include "widgets/qt_text.h"
#include "widgets/views/compare_view.h"
#include "widgets/views/findings_view.h"
#include "widgets/views/layer_panel.h"
#include "widgets/views/manual_window.h"
#include "widgets/views/overrides_view.h"
#include "widgets/views/overview_view.h"
#include "widgets/views/plan_view.h"
#include "widgets/views/summary_view.h"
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
    : m_pages(new QStackedWidget), m_start(new StartPage), m_folder(new FolderPage),
      m_summary(new SummaryView(m_session.state())), m_slots(new SlotBar), m_notices(new NoticeBar),
      m_tabs(new QTabWidget) {
    setAcceptDrops(true);
    m_pages->addWidget(m_start);
    m_pages->addWidget(m_folder);
    m_workspace = makeWorkspace();
    m_pages->addWidget(m_workspace);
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
    connect(&m_session, &Session::folderChoiceChanged, this, [this] {
        if (const std::optional<FolderChoice>& choice = m_session.folderChoice())
            m_folder->setChoice(*choice);
        showPage();
    });

    connect(state, &ViewState::changed, this, &MainWindow::findProblems);
    connect(state, &ViewState::reportReset, this, [this, state] {
        m_problemNotices.clear();
        showPage();
        if (state->isEmpty())
            m_tabs->setCurrentWidget(m_summary);
    });
    connect(&m_session, &Session::openedAfresh, this, [this] { m_tabs->setCurrentWidget(m_summary); });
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
    m_tabs->addTab(m_summary, tr("Summary"));
    auto* overview = new OverviewView(state);
    m_tabs->addTab(overview, tr("Overview"));
    m_tabs->addTab(tensor, tr("Tensor"));
    m_tabs->addTab(new CompareView(state), tr("Compare"));
    m_tabs->addTab(new OverridesView(state), tr("Overrides"));
    m_tabs->addTab(new PlanView(state), tr("Plan"));
    m_tabs->addTab(new TableView(state), tr("Table"));
    const int findings = m_tabs->addTab(new FindingsView(state), tr("Findings"));

    m_tabs->setDocumentMode(true);
    connect(&m_session, &Session::planOpened, this, [this] { m_tabs->setCurrentWidget(findChild<PlanView*>()); });
    connect(&state, &ViewState::tensorOpened, this, [this, tensor] { m_tabs->setCurrentWidget(tensor); });
    connect(&state, &ViewState::changed, this, [this, &state, findings] {
        const size_t count = state.report().findings.size();
        m_tabs->setTabText(findings, count > 0 ? tr("Findings (%1)").arg(count) : tr("Findings"));
    });
    // The summary is of whole models, and takes the tree's room.
    layers->hide();
    connect(m_tabs, &QTabWidget::currentChanged, layers, [layers](int tab) { layers->setVisible(tab != 0); });
    const auto findLayer = [this, layers, overview] {
        if (m_tabs->currentWidget() == m_summary)
            m_tabs->setCurrentWidget(overview);
        layers->focusFilter();
    };
    addMenus(*this, m_session, *m_tabs, findLayer);
    connect(m_summary, &SummaryView::cardWanted, this, [this] { exportModelCard(*this, m_session); });
    return makeSplitter("main", Qt::Horizontal, {layers, m_tabs}, {23, 77});
}

void MainWindow::connectStartPage() {
    const auto open = [this](const std::filesystem::path& path) { m_session.open({path}); };
    connect(m_start, &StartPage::browseRequested, this,
            [this, open] { pickModel(this, tr("Choose a file or a folder"), open); });
    connect(m_folder, &FolderPage::chosen, &m_session, &Session::choose);
    connect(m_folder, &FolderPage::dismissed, this, [this] { m_session.choose({}); });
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
    if (m_session.lineup().isEmpty())
        m_start->setRecent(m_session.recent());
    const std::string_view imported =
        m_session.isSavedReport() ? originName(m_session.lineup().stored().front()->stored.report->origin) : "";
    setWindowTitle(m_session.title().replace("[*]", "[*][*]") +
                   (m_session.isSavedReport()
                        ? QStringLiteral(" (%1)").arg(imported.empty() ? tr("saved report") : qs(imported))
                        : QString()));
    showNotices();
}

void MainWindow::showPage() {
    if (m_session.folderChoice())
        m_pages->setCurrentWidget(m_folder);
    else
        m_pages->setCurrentWidget(m_session.state().isEmpty() ? m_start : m_workspace);
}

NoticeTargets MainWindow::noticeTargets() {
    return {.browse = [this](Slot slot) { m_slots->browse(slot); },
            .showAllProblems =
                [this](CandidateId candidate) {
                    Q_EMIT m_session.state().candidateWanted(candidate, 0);
                    m_tabs->setCurrentWidget(m_summary);
                    m_summary->showModel();
                },
            .showFindings = [this] { m_tabs->setCurrentWidget(findChild<FindingsView*>()); },
            .explainFigures = [this] { showManual(this, kPageOnFigures); }};
}

void MainWindow::findProblems() {
    showNotices();
    m_findingProblems.run(
        [scene = m_session.state().scene(), targets = noticeTargets()] { return problemNotices(scene, targets); },
        [this](std::vector<Notice> notices) {
            m_problemNotices = std::move(notices);
            showNotices();
        });
}

void MainWindow::showNotices() {
    const NoticeTargets targets = noticeTargets();
    std::vector<Notice> notices = sessionNotices(m_session, targets);
    notices.append_range(m_problemNotices);
    if (const std::optional<Notice> finding = findingNotice(m_session.state().scene(), targets))
        notices.push_back(*finding);
    if (m_session.isDemo())
        notices.push_back(demoNotice(targets));
    std::ranges::stable_partition(notices, &Notice::isError);
    m_notices->setNotices(notices);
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
