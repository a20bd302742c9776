// Drives the window. Each time ends when the result is painted.

#include "tests/bench/task.h"
#include "tests/bench/timing.h"
#include "widgets/parts/list_view.h"
#include "widgets/views/tensor_map_panel.h"
#include "widgets/views/tensor_view.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QLineEdit>
#include <QTabWidget>
#include <QTreeView>

#include <thread>

namespace ql::test {
namespace {

constexpr int kRounds = 7;

/// The longest that the GUI thread kept a timer waiting.
class StallMeter {
public:
    StallMeter() {
        m_timer.setTimerType(Qt::PreciseTimer);
        m_timer.callOnTimeout([this] { longest = std::max(longest, static_cast<double>(m_clock.restart())); });
        m_timer.start(4);
        m_clock.start();
    }

    double longest = 0;

private:
    QTimer m_timer;
    QElapsedTimer m_clock;
};

class PaintWatcher : public QObject {
public:
    explicit PaintWatcher(QWidget& widget) { widget.installEventFilter(this); }

    void waitForNext() {
        m_wasPainted = false;
        spinUntil([this] { return m_wasPainted; });
    }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        m_wasPainted |= event->type() == QEvent::Paint;
        return false;
    }

private:
    bool m_wasPainted = false;
};

class WindowBench {
public:
    explicit WindowBench(Paths pair) : m_pair(std::move(pair)) {
        QObject::connect(m_user.window.findChild<TensorMapPanel*>(), &TensorMapPanel::zoomShown,
                         [this] { m_zoomIsShown = true; });
        QObject::connect(m_user.window.findChild<TensorView*>(), &TensorView::tensorShown,
                         [this](bool inFull) { m_isInFull = inFull; });
    }

    std::string browse() {
        for (int round = 0; round < kRounds; ++round)
            timeOneRun();
        for (int round = 0; round < kRounds; ++round)
            timeBrowsing(round);
        return results();
    }

    std::string useViews() {
        Session& session = m_user.window.session();
        ViewState& state = m_user.state();
        auto& tabs = m_user.find<QTabWidget>("views");
        auto& table = m_user.find<ListView>("table");
        recordStall("1 opening and measuring", [&] { session.open(m_pair); });
        if (session.bridge().scoring().phase() == ScoringBackend::Phase::Offered)
            recordStall("1 output error", [&] { session.bridge().scoring().start(); });
        for (int round = 0; round < 3; ++round) {
            recordStall("3 showing norms and biases",
                        [&] { state.setShowsVectors(round % 2 == 0); }); // every view is then stale
            for (int tab = 0; tab < tabs.count(); ++tab) {
                if (tabs.tabText(tab) != "Plan")
                    turnTo(tabs, tab, tabs.tabText(tab).section(u' ', 0, 0).toStdString());
            }
            tabs.setCurrentIndex(tabs.count() - 2);
            m_user.settle();
            for (const int column : {13, 1})
                recordStall("4 sorting the table", [&] {
                    table.sortByColumn(column, round % 2 == 0 ? Qt::AscendingOrder : Qt::DescendingOrder);
                });
            for (const char* words : {"up_proj 1", ""}) {
                recordStall("5 filtering the table", [&] { m_user.find<QLineEdit>("tableFilter").setText(words); });
                recordStall("5 filtering the layers", [&] { m_user.find<QLineEdit>("layerFilter").setText(words); });
            }
            recordStall("6 selecting", [&] { state.select(TensorId{state.report().tensors.size() / (round + 2)}); });
            if (state.shown().size() > 1)
                recordStall("6 swapping A and B", [&] { session.swap(kSlotA, kSlotB); });
        }
        recordStall("7 saving the model card", [&] {
            session.exportFiles({.markdown = m_box / "card.md", .plotFolder = m_box / "plots"});
            spinUntil([&] { return fs::exists(m_box / "card.md"); });
        });
        recordStall("8 closing", [&] { session.close(); });
        return "longest stall, " + results();
    }

private:
    /// Until all work that `action` has started is done and painted.
    void recordStall(const std::string& what, const std::function<void()>& action) {
        constexpr int kQuietMilliseconds = 100;
        const StallMeter stall;
        action();
        for (QDeadlineTimer quiet(kQuietMilliseconds); !quiet.hasExpired();) {
            QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
            if (m_user.isComputing() || m_user.window.session().bridge().activity())
                quiet.setRemainingTime(kQuietMilliseconds);
        }
        m_times[what].push_back(stall.longest);
    }

    /// And then to each tab within it.
    void turnTo(QTabWidget& tabs, int tab, const std::string& view) {
        recordStall("2 showing " + view, [&] { tabs.setCurrentIndex(tab); });
        auto* inner = tabs.currentWidget()->findChild<QTabWidget*>();
        for (int pane = 0; inner != nullptr && pane < inner->count(); ++pane) {
            if (inner->isTabVisible(pane))
                turnTo(*inner, pane, view);
        }
    }
    [[nodiscard]] std::string results() const {
        std::string text = "median and worst";
        for (const auto& [what, times] : m_times)
            text += concat("\n  ", what.substr(2), ": ", fixedNumber(median(times), 0), ", ",
                           fixedNumber(std::ranges::max(times), 0), " ms");
        return text;
    }

    void record(const std::string& what, const std::function<void()>& action) {
        m_times[what].push_back(millisecondsOf(action));
    }
    [[nodiscard]] bool isRunning() { return m_user.window.session().bridge().isRunning(); }

    void closeAndForget() {
        m_user.window.session().close();
        QTest::qWait(200);
        fs::remove_all(m_box / "cache");
    }

    void timeOneRun() {
        closeAndForget();
        record("1 the command line",
               [&] { runToEnd(PROGRAM, {"compare", "--no-cache", asQString(m_pair[0]), asQString(m_pair[1])}); });

        PaintWatcher summary(*m_user.find<ListView>("modelFacts").viewport());
        const StallMeter stall;
        record("2 the whole analysis in the window", [&] {
            record("3 the summary, after opening", [&] {
                m_user.window.session().open(m_pair);
                summary.waitForNext();
            });
            spinUntil([&] { return !isRunning(); });
        });
        QTest::qWait(0);
        m_times["4 longest stall while opening and running"].push_back(stall.longest);
    }

    /// Queued copies of the candidate keep the engine busy for as long as this takes.
    void timeBrowsing(int round) {
        closeAndForget();
        const Report outline = pairPaths(m_pair)->outline();
        const int64_t meanWeights = outline.reference.value().weights / std::ssize(outline.tensors);
        Paths many(std::clamp<int64_t>(1'000'000'000 / meanWeights, 2, 100), m_pair[1]);
        many[0] = m_pair[0];
        m_user.window.session().open(many);
        const auto isWanted = [](const RecordPtr& record) {
            return record->isMatrix() && record->candidates[0].storage->quantized;
        };
        spinUntil([&] { return !m_user.state().isEmpty(); });
        std::vector<TensorId> matrices;
        for (const TensorId tensor : m_user.state().report().tensorIds()) {
            if (isWanted(m_user.state().report().tensors[tensor]))
                matrices.push_back(tensor);
        }
        const TensorId tensor = matrices.at(static_cast<size_t>(round) % matrices.size());
        m_user.state().select(tensor);
        spinUntil([&] { return m_user.state().report().tensors[tensor]->candidates[0].sums.has_value(); });

        const StallMeter stall;
        FigureView& map = m_user.plot("map");
        PaintWatcher painted(*map.surface());
        m_isInFull = false;
        record("6 the same from every weight", [&] {
            record("5 selecting a finished tensor", [&] {
                m_user.state().open(tensor);
                painted.waitForNext();
            });
            spinUntil([&] { return m_isInFull; });
        });
        while (map.visibleWeights().area() > 100) {
            m_zoomIsShown = false;
            record("8 the same, with the view read from disk", [&] {
                record("7 a zoom step", [&] {
                    WindowDriver::turnWheel(map,
                                            map.positionOf(0, static_cast<double>(map.visibleWeights().col),
                                                           static_cast<double>(map.visibleWeights().row)) +
                                                QPoint(60, 60),
                                            2);
                    painted.waitForNext();
                });
                spinUntil([&] { return m_zoomIsShown; });
                painted.waitForNext();
            });
        }
        auto& tabs = m_user.find<QTabWidget>("views");
        for (int tab = 0; tab < tabs.count(); ++tab) {
            tabs.setCurrentIndex(tab);
            const QDeadlineTimer pause(60);
            spinUntil([&] { return pause.hasExpired(); });
        }
        m_times["9 longest stall while browsing"].push_back(stall.longest);
        timeCancel(many);
    }

    /// The window answers at once. The engine's threads stop on their own, which is timed apart.
    void timeCancel(const Paths& paths) {
        PaintWatcher status(m_user.find("runStatus"));
        if (isRunning()) {
            record("a cancel, in the window", [&] {
                m_user.click("cancelOrResume");
                m_user.find("runStatus").update();
                status.waitForNext();
            });
        }
        Run analysis(requestFor(paths));
        std::jthread runner([&](const std::stop_token& stop) { analysis.execute(stop); });
        QTest::qSleep(150);
        record("b cancel, until the engine has stopped", [&] { runner = {}; });
    }

    Paths m_pair;
    Sandbox m_box;
    WindowDriver m_user;
    bool m_zoomIsShown = false;
    bool m_isInFull = false;
    std::map<std::string, std::vector<double>> m_times;
};

} // namespace

std::string timeBrowsing(const Paths& pair) {
    return WindowBench(pair).browse();
}

std::string timeViews(const Paths& models) {
    return WindowBench(models).useViews();
}

} // namespace ql::test
