// Drives the window while the engine runs: bench_window REFERENCE CANDIDATE. Each time ends when the result is painted.

#include "tests/bench/timing.h"
#include "tests/support/window_driver.h"
#include "widgets/views/tensor_map_panel.h"
#include "widgets/views/tensor_view.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QTabWidget>
#include <QTreeView>

#include <iostream>
#include <thread>

using namespace ql;
using namespace ql::test;

namespace {

constexpr int kRounds = 7;

/// Unlike QTest's waits, this does not sleep between looks.
void spinUntil(const std::function<bool()>& isDone) {
    while (!isDone())
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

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

    void run() {
        for (int round = 0; round < kRounds; ++round)
            timeOneRun();
        for (int round = 0; round < kRounds; ++round)
            timeBrowsing(round);
        for (const auto& [what, times] : m_times)
            std::cout << concat(what.substr(2), ": median ", fixedNumber(median(times), 0), " ms, worst ",
                                fixedNumber(std::ranges::max(times), 0), " ms\n");
    }

private:
    void record(const char* what, const std::function<void()>& action) {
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
        PaintWatcher tree(*m_user.find<QTreeView>("layers").viewport());
        const StallMeter stall;
        record("2 the whole analysis in the window", [&] {
            record("3 the tree, after opening", [&] {
                m_user.window.session().open(m_pair);
                tree.waitForNext();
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
            return record->isMatrix() && record->candidates[0].storage.value().quantized;
        };
        spinUntil([&] { return !m_user.state().isEmpty(); });
        std::vector<TensorId> matrices;
        for (TensorId tensor = 0; tensor < m_user.state().report().tensors.size(); ++tensor) {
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
        if (!isRunning())
            std::cout << "The run ended before the browsing did: these models have too few tensors.\n";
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
        const ComparisonPtr comparison = pairPaths(paths);
        Analysis analysis(comparison, comparison->outline());
        std::jthread runner([&](const std::stop_token& stop) { analysis.run(stop); });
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

int main(int argc, char** argv) try {
    const Sandbox settings;
    const QApplication application(argc, argv);
    if (argc != 3)
        throw Error("usage: bench_window REFERENCE CANDIDATE");
    setUpApplication();
    WindowBench({argv[1], argv[2]}).run();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
