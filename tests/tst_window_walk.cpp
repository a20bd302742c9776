// A seeded random walk through what a user can do to the window. It looks for crashes, so it is at its best under
// AddressSanitizer. QUANTLOUPE_STEPS and QUANTLOUPE_SEED choose a longer or another walk.

#include "tests/support/window_driver.h"

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QComboBox>
#include <QDialog>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QSettings>
#include <QTabBar>
#include <QTabWidget>

#include <random>
#include <set>

using namespace ql;
using namespace ql::test;

namespace {

class Walker {
public:
    Walker(const Sandbox& box, unsigned seed) : m_random(seed) {
        const Paths slow = makeSparsePair(box / "slow", 40, {1024, 4096});
        m_lineups = {{demo("original"), demo("w4"), demo("mixed")},
                     {demo("original"), demo("w4"), demo("mixed"), demo("damaged")},
                     {demo("original"), demo("damaged")},
                     {demo("w4"), demo("mixed")},
                     {demo("mixed")},
                     {demo("original")},
                     {fixture("qwen3-moe")},
                     {fixture("awq-folded-original"), fixture("awq-folded/model")},
                     {fixture("reports/format-1.json")},
                     {fixture("reports/troubled/format-2.json")},
                     {fixture("reports/troubled/expected.csv")},
                     {demo("")},
                     {box / "nowhere"},
                     slow};
        // Menus and dialogs would wait for the user.
        QObject::connect(&m_dismisser, &QTimer::timeout, [] {
            for (QWidget* widget : QApplication::topLevelWidgets()) {
                if (widget->isVisible() && !widget->inherits("QMainWindow"))
                    widget->close();
            }
        });
        m_dismisser.start(5);
    }

    WindowDriver user;

    void step() {
        const int kind = below(100);
        if (kind < 16)
            changeLineup();
        else if (kind < 34)
            changeTab();
        else if (kind < 40)
            below(2) == 0 ? session().bridge().cancel() : session().bridge().resume();
        else
            useControl();
        // The next step may come before the engine has answered, or after.
        const int patience = below(8);
        if (patience == 0)
            std::ignore = QTest::qWaitFor([&] { return !session().bridge().activity(); }, 60);
        else if (patience > 1)
            QTest::qWait(0);
    }

private:
    Session& session() { return user.window.session(); }
    int below(qsizetype count) { return static_cast<int>(m_random() % static_cast<size_t>(count)); }
    Slot anySlot() { return static_cast<Slot>(below(4)); }
    QPoint pointIn(const QWidget& widget) { return {below(widget.width() + 1), below(widget.height() + 1)}; }

    /// Calls `use` with one of those that are on show, if there is any.
    template <class T>
    void withAny(const std::function<void(T&)>& use) {
        QList<T*> widgets = user.window.findChildren<T*>();
        widgets.removeIf([](const T* widget) { return !widget->isVisible() || !widget->isEnabled(); });
        if (!widgets.isEmpty())
            use(*widgets[below(widgets.size())]);
    }

    void changeLineup() {
        const Paths& paths = m_lineups[below(std::ssize(m_lineups))];
        switch (below(12)) {
        case 0: session().close(); break;
        case 1: session().reload(); break;
        case 2: session().add({paths.back()}); break;
        case 3: session().put(anySlot(), paths.back()); break;
        case 4: session().remove(anySlot()); break;
        case 5: session().swap(anySlot(), anySlot()); break;
        case 6: session().swap(kSlotA, kSlotB); break;
        default: session().open(paths);
        }
    }

    void changeTab() {
        withAny<QTabBar>([&](QTabBar& bar) {
            if (bar.count() > 0)
                QTest::mouseClick(&bar, Qt::LeftButton, {}, bar.tabRect(below(bar.count())).center());
        });
    }

    void useControl() {
        switch (below(7)) {
        case 0: withAny<QAbstractButton>([](QAbstractButton& button) { button.click(); }); break;
        case 1:
            withAny<QComboBox>(
                [&](QComboBox& box) { QTest::keyClick(&box, below(3) == 0 ? Qt::Key_Up : Qt::Key_Down); });
            break;
        case 2:
            withAny<QLineEdit>([&](QLineEdit& edit) {
                edit.clear();
                QTest::keyClicks(&edit, std::array{"", "up", "(", "4.5\r"}.at(below(4)));
            });
            break;
        case 3:
        case 4: withAny<QAbstractItemView>([&](QAbstractItemView& view) { clickOn(*view.viewport()); }); break;
        default:
            withAny<FigureView>([&](FigureView& view) {
                WindowDriver::moveMouse(view, pointIn(view));
                below(3) == 0 ? WindowDriver::turnWheel(view, pointIn(view), below(9) - 2) : clickOn(*view.surface());
            });
        }
    }

    void clickOn(QWidget& widget) {
        const QPoint point(below(widget.width() + 1), below(std::min(widget.height(), below(2) == 0 ? 100 : 1000) + 1));
        const bool isDouble = below(3) == 0;
        const QPointer<QWidget> alive(&widget);
        QTest::mouseClick(&widget, Qt::LeftButton, {}, point);
        if (isDouble && alive && alive->isVisible())
            QTest::mouseDClick(&widget, Qt::LeftButton, {}, point);
    }

    std::mt19937 m_random;
    std::vector<Paths> m_lineups;
    QTimer m_dismisser;
};

} // namespace

class TestWindowWalk : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void noOrderOfActionsBreaksTheWindow() {
        const Sandbox box;
        setUpApplication();
        QSettings().setValue("folders/exports", asQString(box / "")); // it may answer a dialog before that is dismissed
        Walker walker(box, qEnvironmentVariableIntValue("QUANTLOUPE_SEED"));
        const ViewState& state = walker.user.state();
        const auto& tabs = walker.user.find<QTabWidget>("views");
        std::set<int> tabsSeen;
        for (int step = std::max(600, qEnvironmentVariableIntValue("QUANTLOUPE_STEPS")); step > 0; --step) {
            walker.step();
            QVERIFY(!state.selection() || *state.selection() < state.report().tensors.size());
            QVERIFY(state.shown().size() <= 2 && state.shown().empty() == state.isEmpty());
            for (const CandidateId candidate : state.shown())
                QVERIFY(candidate < state.report().candidates.size());
            tabsSeen.insert(tabs.currentIndex());
        }
        QVERIFY(std::ssize(tabsSeen) > tabs.count() / 2);

        // After all that it still does its job.
        walker.user.window.session().close();
        walker.user.open({demo("original"), demo("damaged")});
        QTRY_COMPARE(state.report().findings.size(), 2U);
        QTRY_VERIFY(!walker.user.window.session().bridge().activity());
    }
};

QTEST_MAIN(TestWindowWalk)
#include "tst_window_walk.moc"
