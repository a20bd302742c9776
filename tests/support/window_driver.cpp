#include "tests/support/window_driver.h"

#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QMimeData>
#include <QPushButton>
#include <QTabBar>
#include <QTableView>
#include <QToolButton>

namespace ql::test {

WindowDriver::WindowDriver() {
    window.setWindowState(Qt::WindowNoState);
    window.resize(1366, 740);
    window.show();
    if (!QTest::qWaitForWindowExposed(&window))
        throw std::runtime_error("the window did not appear");
}

QString WindowDriver::notices() const {
    QStringList texts;
    for (const QLabel* label : window.findChildren<QLabel*>("noticeText")) {
        if (label->isVisible())
            texts << label->text();
    }
    return texts.join(u'\n');
}

void WindowDriver::waitFor(const std::function<bool()>& condition, const char* what) {
    if (!QTest::qWaitFor(condition, 60'000))
        throw std::runtime_error(concat("gave up waiting for ", what));
}

bool WindowDriver::isComputing() {
    return std::ranges::any_of(window.findChildren<Background*>() + window.session().findChildren<Background*>(),
                               &Background::isBusy);
}

void WindowDriver::settle() {
    // An answer starts timers that lay it out, and a new size may start more. A run under way never lets the views
    // rest.
    const QDeadlineTimer patience(2000);
    for (int quietTurns = 0; quietTurns < 4 && !patience.hasExpired(); quietTurns = isComputing() ? 0 : quietTurns + 1)
        QTest::qWait(isComputing() ? 1 : 0);
}

void WindowDriver::visitEveryTab(const std::function<void(const QString&)>& look) {
    visitTabsIn(window, {}, look);
}

void WindowDriver::visitTabsIn(QWidget& page, const QString& title, const std::function<void(const QString&)>& look) {
    const QList<QTabWidget*> inner = page.findChildren<QTabWidget*>();
    const auto tabs = std::ranges::find_if(inner, &QWidget::isVisible);
    if (tabs == inner.end()) {
        look(title);
        return;
    }
    for (int tab = 0; tab < (*tabs)->count(); ++tab) {
        if (!(*tabs)->isTabVisible(tab))
            continue;
        (*tabs)->setCurrentIndex(tab);
        settle();
        waitFor([this] { return !window.session().bridge().activity(); }, "a tab's own work");
        settle();
        visitTabsIn(*(*tabs)->currentWidget(), title + u'/' + (*tabs)->tabText(tab), look);
    }
}

void WindowDriver::waitForResults(size_t models) {
    waitFor([&] { return state().report().labels().size() == models && !window.session().bridge().isRunning(); },
            "the results");
    settle();
}

void WindowDriver::open(const Paths& paths) {
    window.session().open(paths);
    waitForResults(paths.size());
}

void WindowDriver::press(const QKeySequence& keys) {
    window.activateWindow();
    waitFor([&] { return window.isActiveWindow(); }, "the focus");
    QTest::keySequence(window.windowHandle(), keys);
    settle();
}

void WindowDriver::click(const QString& path) {
    QWidget& widget = find(path);
    if (!widget.isVisible() || !widget.isEnabled())
        throw std::runtime_error("cannot be clicked: " + path.toStdString());
    QTest::mouseClick(&widget, Qt::LeftButton, {}, {8, widget.height() / 2});
    settle();
}

void WindowDriver::chooseFromMenu(const QString& button, const QString& item) {
    QMenu* menu = find<QToolButton>(button).menu();
    bool wasChosen = false;
    QTimer::singleShot(0, menu, [&] { // the click below returns only when the menu has closed
        for (QAction* action : menu->actions()) {
            if (!wasChosen && action->isEnabled() && action->text().remove(u'&').contains(item)) {
                wasChosen = true;
                menu->setActiveAction(action);
                QTest::keyClick(menu, Qt::Key_Return);
            }
        }
        menu->close();
    });
    click(button);
    if (!wasChosen)
        throw std::runtime_error("no such menu item: " + item.toStdString());
    settle();
}

void WindowDriver::chooseFromBox(const QString& box, const QString& item) {
    settle();
    auto& combo = find<QComboBox>(box);
    for (int step = 0; step <= combo.count() && combo.currentText() != item; ++step)
        QTest::keyClick(&combo, step == 0 ? Qt::Key_Home : Qt::Key_Down);
    if (combo.currentText() != item)
        throw std::runtime_error("no such choice: " + item.toStdString());
    settle();
}

void WindowDriver::clickButtonWithText(const QString& text) {
    const auto buttons = window.findChildren<QPushButton*>();
    const auto found = std::ranges::find_if(
        buttons, [&](const QPushButton* button) { return button->isVisible() && button->text().contains(text); });
    if (found == buttons.end())
        throw std::runtime_error("no such button: " + text.toStdString());
    QTest::mouseClick(*found, Qt::LeftButton);
    settle();
}

void WindowDriver::clickRow(QAbstractItemView& view, int row, int column) {
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(view.model()->index(row, column)).center());
    settle();
}

void WindowDriver::clickTab(const QString& title) {
    for (QTabBar* bar : window.findChildren<QTabBar*>()) {
        for (int tab = 0; tab < bar->count() && bar->isVisible(); ++tab) {
            if (bar->tabText(tab) == title) {
                QTest::mouseClick(bar, Qt::LeftButton, {}, bar->tabRect(tab).center());
                settle();
                return;
            }
        }
    }
    throw std::runtime_error("no such tab: " + title.toStdString());
}

void WindowDriver::answerDialog(const fs::path& path) {
    waitFor([&] { return window.findChild<QFileDialog*>() != nullptr; }, "a file dialog");
    auto* name = window.findChild<QFileDialog*>()->findChild<QLineEdit*>("fileNameEdit");
    name->setText(asQString(path));
    QTest::keyClick(name, Qt::Key_Return);
    waitFor([&] { return window.findChild<QFileDialog*>() == nullptr; }, "the file dialog to close");
}

std::string WindowDriver::saveAs(const fs::path& path) {
    answerDialog(path);
    waitFor([&] { return fs::exists(path); }, "the saved file");
    return readFile(path);
}

void WindowDriver::drop(QWidget& target, const Paths& paths) {
    QList<QUrl> urls;
    for (const fs::path& path : paths)
        urls << QUrl::fromLocalFile(asQString(path));
    QMimeData data;
    data.setUrls(urls);
    QDragEnterEvent enter(target.rect().center(), Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&target, &enter);
    QDropEvent release(target.rect().center(), Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&target, &release);
}

void WindowDriver::moveMouse(FigureView& view, QPoint position, Qt::MouseButtons held) {
    QMouseEvent move(QEvent::MouseMove, position, view.mapToGlobal(position), Qt::NoButton, held, {});
    QApplication::sendEvent(view.surface(), &move);
}

void WindowDriver::turnWheel(FigureView& view, QPoint position, int notches) {
    QWheelEvent wheel(position, view.mapToGlobal(position), {}, {0, 120 * notches}, {}, {}, Qt::NoScrollPhase, false);
    QApplication::sendEvent(view.surface(), &wheel);
}

QPoint positionOfCell(const FigureView& view, size_t panel, const char* kind, int block) {
    const std::vector<std::string>& kinds = view.figure().panels.at(panel).y.labels;
    return view.positionOf(panel, block, static_cast<double>(std::ranges::find(kinds, kind) - kinds.begin()));
}

} // namespace ql::test
