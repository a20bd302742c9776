#pragma once

#include "app/window/opening.h"
#include "app/window/scoring_job.h"
#include "widgets/models/backend.h"
#include "widgets/models/lane.h"

#include <QDeadlineTimer>
#include <QTimer>

namespace ql {

class Simulation;

/// The one bridge between the engine's threads and the GUI thread, on which all of it is called and all of it answers.
/// Work that has been superseded is stopped and its results are dropped. Destroying the bridge stops and joins all
/// work, but lets saves finish.
class EngineBridge : public QObject, public Backend {
    Q_OBJECT

public:
    using PathFinder = std::function<std::vector<std::filesystem::path>()>;

    /// The work that the user is waiting for.
    struct Activity {
        enum class Kind : uint8_t { Opening, Measuring, Scoring, MeasuringHarm, Simulating, Saving, Reading };

        Kind kind = Kind::Opening;
        /// Both are absent where the progress is not known.
        std::optional<double> share;
        std::string detail;
    };

    explicit EngineBridge(QObject* parent = nullptr);
    ~EngineBridge() override;
    EngineBridge(const EngineBridge&) = delete;
    EngineBridge& operator=(const EngineBridge&) = delete;

    /// `findPaths` runs off the GUI thread. Requests are answered in order.
    void open(PathFinder findPaths, std::function<void(Opened)> done);
    void stopOpening() { m_openLane.stop(); }
    /// Pairs the models, then measures them or finds them in the cache.
    void run(RunRequest request);
    /// Lets go of the models.
    void clear();
    /// What later saves must not write over.
    void protect(InputFiles inputs) { m_inputs = std::move(inputs); }

    /// The foremost, if there are several.
    [[nodiscard]] std::optional<Activity> activity() const;
    /// Stops all work. A save goes on unless it is all that there is to stop.
    void cancel();
    /// A run or a simulation was cancelled or has failed.
    [[nodiscard]] bool canResume() const;
    void resume();
    void prioritize(TensorId tensor);
    /// Models are being paired or measured.
    [[nodiscard]] bool isRunning() const { return m_runLane.isBusy(); }

    [[nodiscard]] bool hasWeights() const override { return m_run && m_run->comparison(); }
    [[nodiscard]] ModelPtr modelOf(ModelId model) const override;
    /// That of the report on show; null if it has no weights.
    [[nodiscard]] ComparisonPtr comparison() const;
    void measureInFull(TensorId tensor, const std::vector<CandidateId>& candidates,
                       std::function<void(RecordPtr)> done) override;
    void zoom(const ZoomRequest& request, std::function<void(ZoomResult)> done) override;
    void probe(TensorId tensor, const Rect& weight,
               std::function<void(std::vector<std::optional<WeightProbe>>)> done) override;
    [[nodiscard]] ScoringBackend& scoring() override { return m_scoring; }
    void setPlanSource(PlanSource source) { m_planSource = std::move(source); }
    [[nodiscard]] PlanSource planSource() const override { return m_planSource; }
    void simulate(const PlanSource& source, const SimulationSettings& settings, SimulationCalls calls) override;
    void stopSimulating() override;

    void save(std::vector<OutputFile> files) override;

Q_SIGNALS:
    /// From here on, tensor ids are those of this report.
    void outlineReady(ql::Report& report);
    /// The receiver of either may take the report, which spares a copy.
    void resultsChanged(ql::Report& report);
    /// activity() has changed, or its progress has.
    void activityChanged();
    /// The run has finished, failed or been cancelled.
    void ended(ql::Ending ending, const ql::Progress& progress);
    /// What to tell the user in passing, such as that a file was saved.
    void noted(const QString& message);
    void failed(const QString& message);

private:
    struct SimulationRequest {
        PlanSource source;
        SimulationSettings settings;
        SimulationCalls calls;
    };

    void pair();
    void adopt(std::shared_ptr<Run> run, Report& outline);
    void execute();
    void end(Ending ending);
    void startSimulation();
    void publishResults();
    void poll();
    void onBusyChanged();

    std::optional<RunRequest> m_unpaired; ///< until its run has taken the place of m_run
    std::shared_ptr<Run> m_run;
    bool m_isRunUnfinished = false;
    size_t m_publishedTensors = 0;
    QDeadlineTimer m_nextResults;                   ///< of a run that is under way
    std::optional<SimulationRequest> m_unsimulated; ///< until it is done or no longer wanted
    std::shared_ptr<const Simulation> m_simulation;
    PlanSource m_planSource;
    InputFiles m_inputs;
    QTimer m_poll;

    ScoringJob m_scoring;
    Lane m_saveLane;
    Lane m_cacheLane;
    Lane m_openLane;
    Lane m_runLane;
    Lane m_findingsLane;
    Lane m_simulationLane;
    Lane m_detailLane;
    Lane m_zoomLane;
    Lane m_probeLane;

    /// Short jobs for one view each.
    const std::array<Lane*, 3> m_viewLanes{&m_detailLane, &m_zoomLane, &m_probeLane};
};

} // namespace ql
