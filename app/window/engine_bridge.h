#pragma once

#include "app/window/opening.h"
#include "engine/analysis/analysis.h"
#include "widgets/models/backend.h"

#include <QThreadPool>
#include <QTimer>

namespace ql {

/// The one bridge between the engine's threads and the GUI thread, on which all of it is called and all of it answers.
/// Work that has been superseded is stopped and its results are dropped. Destroying the bridge stops and joins all
/// work, but lets saves finish.
class EngineBridge : public QObject, public Backend {
    Q_OBJECT

public:
    enum class Ending : uint8_t { Finished, FromCache, Cancelled };
    using PathFinder = std::function<std::vector<std::filesystem::path>()>;

    explicit EngineBridge(QObject* parent = nullptr);

    /// `findPaths` runs off the GUI thread. Requests are answered in order.
    void open(PathFinder findPaths, std::function<void(Opened)> done);
    /// Pairs the models, then measures them or finds them in the cache.
    void compare(ModelPtr reference, std::vector<ModelPtr> candidates, Extras extras);
    /// The same for results that were measured elsewhere: there is only the outline.
    void join(std::vector<StoredCandidate> candidates);
    /// Lets go of the models.
    void clear();
    void cancel();
    void resume();
    void prioritize(TensorId tensor);
    [[nodiscard]] bool isRunning() const { return m_poll.isActive(); }

    [[nodiscard]] bool hasWeights() const override { return m_comparison != nullptr; }
    void measureInFull(TensorId tensor, const std::vector<size_t>& candidates,
                       std::function<void(RecordPtr)> done) override;
    void zoom(const ZoomRequest& request, std::function<void(ZoomResult)> done) override;
    void probe(TensorId tensor, const Rect& weight,
               std::function<void(std::vector<std::optional<WeightProbe>>)> done) override;
    [[nodiscard]] PlanSource planSource() const override;
    void simulate(const PlanSource& source, Quantizer quantizer, SimulationCalls calls) override;
    void stopSimulating() override { m_simulationLane.stop(); }
    void compute(std::function<std::function<void()>()> work) override;
    void save(std::vector<OutputFile> files) override;

Q_SIGNALS:
    /// From here on, tensor ids are those of this report.
    void outlineReady(const ql::Report& report);
    void resultsChanged(const ql::Report& report);
    void progressChanged(const ql::Progress& progress);
    void ended(ql::EngineBridge::Ending ending, const ql::Progress& progress);
    void saved(const QString& message);
    void failed(const QString& message);

private:
    /// One thread that runs tasks in order.
    class Lane {
    public:
        Lane() { m_pool.setMaxThreadCount(1); }
        ~Lane() { stop(); }
        Lane(const Lane&) = delete;
        Lane& operator=(const Lane&) = delete;

        /// Stops the tasks so far, without waiting for them.
        void stop() { std::exchange(m_stop, {}).request_stop(); }
        [[nodiscard]] std::stop_token token() const { return m_stop.get_token(); }
        void enqueue(std::function<void()> task) { m_pool.start(std::move(task)); }

    private:
        std::stop_source m_stop;
        QThreadPool m_pool;
    };
    /// Runs on a lane, and returns what to do on the GUI thread.
    using Task = std::function<std::function<void()>(const std::stop_token&)>;

    void start(Lane& lane, Task task);
    void answer(const std::stop_token& stop, const std::function<void()>& action);
    void restart(Lane& lane, Task task);
    void adopt(ComparisonPtr comparison, const Report& outline);
    void analyse(const Report& start);
    void poll();
    void end(Ending ending);

    ComparisonPtr m_comparison;
    /// Files of results that are on show without a comparison.
    std::vector<StoredCandidate> m_stored;
    std::shared_ptr<Analysis> m_analysis;
    size_t m_publishedTensors = 0;
    QTimer m_poll;
    Lane m_saveLane;
    Lane m_openLane;
    Lane m_analysisLane;
    Lane m_detailLane;
    Lane m_zoomLane;
    Lane m_probeLane;
    Lane m_simulationLane;
    Lane m_computeLane;
};

} // namespace ql
