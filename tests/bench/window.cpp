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
        {
            const StallMeter stall;
            openAndFinish(m_user, m_pair);
            m_times["1 longest stall while opening and running"].push_back(stall.longest);
        }
        auto& tabs = m_user.find<QTabWidget>("views");
        const auto untilPainted = [&](const std::string& what, const std::function<void()>& action) {
            record(what, [&] {
                action();
                QCoreApplication::processEvents();
                m_user.window.repaint();
            });
        };
        for (int round = 0; round < 3; ++round) {
            for (const int tab : {0, 1, 3, 6, 7, 5}) {
                m_user.state().setShowsVectors(round % 2 == 0); // so that every view is stale
                untilPainted("2 drawing " + tabs.tabText(tab).toStdString(), [&] { tabs.setCurrentIndex(tab); });
                QTest::qWait(300);
            }
            untilPainted("3 sorting the table by SNR", [&] {
                m_user.find<ListView>("table").sortByColumn(13,
                                                            round % 2 == 0 ? Qt::AscendingOrder : Qt::DescendingOrder);
            });
            untilPainted("4 sorting it by name",
                         [&] { m_user.find<ListView>("table").sortByColumn(1, Qt::DescendingOrder); });
            for (const char* words : {"up_proj 1", ""}) {
                untilPainted("5 filtering it", [&] { m_user.find<QLineEdit>("tableFilter").setText(words); });
                untilPainted("6 filtering the layers", [&] { m_user.find<QLineEdit>("layerFilter").setText(words); });
            }
            untilPainted("7 selecting", [&] {
                m_user.state().select(TensorId{m_user.state().report().tensors.size() / (round + 2)});
            });
        }
        return results();
    }

private:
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

std::string timeViews(const Paths& pair) {
    return WindowBench(pair).useViews();
}

} // namespace ql::test
