#include "app/window/engine_bridge.h"

#include "engine/core/text.h"
#include "engine/matrix/cropped.h"
#include "engine/planner/simulation.h"
#include "widgets/freed_in_background.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

constexpr int kPollMilliseconds = 150;

const Operand& operandOf(const Comparison& comparison, TensorId tensor, ModelId model) {
    const Job& job = comparison.jobs().at(tensor);
    if (!comparison.reference())
        return job.candidates.at(model);
    return model == 0 ? job.reference : job.candidates.at(model - 1);
}

/// `curvatures` may be null. Throws Error.
ZoomSource zoomSourceOf(const Comparison& comparison, const Curvatures* curvatures, TensorId tensor,
                        const MapSource& source) {
    ZoomSource operands{&operandOf(comparison, tensor, source.model),
                        source.minus ? &operandOf(comparison, tensor, *source.minus) : nullptr};
    if (!source.isHarm)
        return operands;
    const MatrixPtr curvature = curvatures != nullptr ? curvatures->of(*operands.minus) : nullptr;
    if (!curvature)
        throw Error("There is no map of harm for this tensor. Only matrices that some token passed through have one.");
    operands.curvature = cropped(curvature, matrixExtent(operands.minus->shape().value()));
    return operands;
}

/// Throws Error if the text cannot be read.
std::optional<ScoringRequest> measuringOf(const SimulationSettings& settings) {
    if (settings.tokens == 0)
        return std::nullopt;
    ScoringRequest request{.size = {.tokens = settings.tokens}};
    if (!settings.text.empty())
        request.text = std::make_shared<ScoringText>(ScoringText::ofFile(settings.text, ScoringText::Kind::Text));
    return request;
}

template <class AnyProgress>
EngineBridge::Activity activityOf(EngineBridge::Activity::Kind kind, const AnyProgress& progress) {
    return {kind, progress.share(), progress.text()};
}

} // namespace

EngineBridge::EngineBridge(QObject* parent) : QObject(parent) {
    connect(&m_poll, &QTimer::timeout, this, &EngineBridge::poll);
    for (const Lane* lane : {&m_saveLane, &m_openLane, &m_runLane, &m_simulationLane})
        connect(lane, &Lane::busyChanged, this, &EngineBridge::activityChanged);
    for (const Lane* lane : {&m_saveLane, &m_openLane, &m_runLane, &m_findingsLane, &m_simulationLane, &m_detailLane,
                             &m_zoomLane, &m_probeLane}) {
        connect(lane, &Lane::busyChanged, this, &EngineBridge::onBusyChanged);
        // The Plan view says why its simulation failed. A cache that cannot be written is done without.
        if (lane != &m_simulationLane)
            connect(lane, &Lane::failed, this, &EngineBridge::failed);
    }
    // The Compare view says why output error is refused.
    connect(&m_scoring.lane(), &Lane::busyChanged, this, &EngineBridge::onBusyChanged);
    connect(&m_scoring, &ScoringJob::changed, this, &EngineBridge::activityChanged);
    connect(&m_scoring, &ScoringJob::resultsChanged, this, [this] {
        if (m_run && !m_unpaired)
            publishResults();
    });
    connect(&m_runLane, &Lane::failed, this, [this] { end(Ending::Failed); });
    connect(&m_simulationLane, &Lane::failed, this,
            [this](const QString& message) { m_unsimulated.value().calls.stopped(message); });
}

EngineBridge::~EngineBridge() {
    m_saveLane.waitForJobs();
    m_cacheLane.waitForJobs();
}

std::optional<EngineBridge::Activity> EngineBridge::activity() const {
    using enum Activity::Kind;
    if (m_openLane.isBusy() || (isRunning() && m_unpaired))
        return Activity{Opening, {}};
    if (isRunning())
        return activityOf(Measuring, m_run->progress());
    if (m_simulationLane.isBusy())
        return m_simulation ? activityOf(Simulating, m_simulation->progress()) : Activity{Simulating};
    if (m_saveLane.isBusy())
        return Activity{Saving, {}};
    if (m_scoring.phase() == ScoringBackend::Phase::Running)
        return activityOf(Scoring, m_scoring.progress());
    if (m_scoring.harmPhase() == ScoringBackend::Phase::Running)
        return activityOf(MeasuringHarm, m_scoring.harmProgress());
    if (m_scoring.lane().isBusy() || std::ranges::any_of(m_viewLanes, &Lane::isBusy))
        return Activity{Reading, {}};
    return std::nullopt;
}

// A view's job shows only if it lasts until the next poll, so that hovering does not make the status bar flicker.
void EngineBridge::onBusyChanged() {
    if (!activity() && m_poll.isActive()) {
        m_poll.stop();
        Q_EMIT activityChanged();
    } else if (activity() && !m_poll.isActive()) {
        m_poll.start(kPollMilliseconds);
    }
}

void EngineBridge::publishResults() {
    // Showing a huge report again and again must not take the cores from measuring it.
    constexpr size_t kEntriesPerMillisecond = 150;
    Report report = m_run->snapshot();
    m_nextResults.setRemainingTime(
        static_cast<qint64>(report.tensors.size() * report.candidates.size() / kEntriesPerMillisecond));
    Q_EMIT resultsChanged(report);
}

void EngineBridge::poll() {
    Q_EMIT activityChanged();
    if (m_scoring.phase() == ScoringBackend::Phase::Running || m_scoring.harmPhase() == ScoringBackend::Phase::Running)
        Q_EMIT m_scoring.changed();
    if (m_simulation && m_simulationLane.isBusy())
        m_unsimulated.value().calls.progressed(m_simulation->progress());
    if (isRunning() && !m_unpaired && m_nextResults.hasExpired()) {
        const size_t done = m_run->progress().doneTensors;
        if (std::exchange(m_publishedTensors, done) != done)
            publishResults();
    }
}

void EngineBridge::open(PathFinder findPaths, std::function<void(Opened)> done) {
    m_openLane.start([findPaths = std::move(findPaths), done = std::move(done)](const std::stop_token& stop) {
        return [done, opened = std::make_shared<Opened>(openPaths(findPaths(), stop))] { done(std::move(*opened)); };
    });
}

void EngineBridge::run(RunRequest request) {
    m_unpaired = std::move(request);
    pair();
}

void EngineBridge::pair() {
    m_findingsLane.stop();
    m_scoring.clear(m_unpaired.value().models.size() > 1);
    m_isRunUnfinished = true;
    m_runLane.restart([this, request = m_unpaired.value()](const std::stop_token& /*stop*/) {
        const auto paired = freedInBackground(std::make_shared<Run>(request));
        paired->updateFindings();
        return [this, paired, outline = std::make_shared<Report>(paired->snapshot())] { adopt(paired, *outline); };
    });
}

void EngineBridge::clear() {
    m_unpaired.reset();
    m_isRunUnfinished = false;
    for (Lane* lane : {&m_runLane, &m_findingsLane, &m_detailLane, &m_zoomLane, &m_probeLane})
        lane->stop();
    m_scoring.clear(false);
    m_run.reset();
    Q_EMIT activityChanged();
}

void EngineBridge::adopt(std::shared_ptr<Run> run, Report& outline) {
    clear();
    m_run = std::move(run);
    m_publishedTensors = 0;
    m_nextResults = {};

    if (hasWeights())
        execute();
    Q_EMIT outlineReady(outline);
}

void EngineBridge::execute() {
    m_isRunUnfinished = true;
    m_findingsLane.stop();
    m_scoring.clear(m_run->comparison()->reference() != nullptr);
    m_runLane.restart([this, run = m_run](const std::stop_token& stop) {
        return [this, ending = run->execute(stop)] { end(ending); };
    });
}

void EngineBridge::end(Ending ending) {
    m_isRunUnfinished = ending == Ending::Cancelled || ending == Ending::Failed;
    if (m_unpaired) {
        m_scoring.clear(false);
        Q_EMIT ended(ending, {});
        return;
    }
    publishResults();
    Q_EMIT ended(ending, m_run->progress());
    if (ending == Ending::Finished) {
        m_cacheLane.start([run = m_run](const std::stop_token& /*stop*/) {
            run->keep();
            return nullptr;
        });
    }
    if (!m_isRunUnfinished) {
        m_scoring.offer(m_run, true);
        return;
    }
    // What was measured until then has its findings too.
    m_findingsLane.restart([this, run = m_run](const std::stop_token& /*stop*/) {
        run->updateFindings();
        return [this, run] {
            publishResults();
            m_scoring.offer(run, false);
        };
    });
}

void EngineBridge::cancel() {
    const std::optional<Activity> foremost = activity();
    if (foremost && foremost->kind == Activity::Kind::Saving) {
        m_saveLane.stop();
        Q_EMIT noted(tr("The save was cancelled. Each file is either whole or as it was."));
    }
    if (m_openLane.isBusy()) {
        m_openLane.stop();
        Q_EMIT noted(tr("Opening was cancelled."));
    }
    std::ranges::for_each(m_viewLanes, &Lane::stop);
    m_scoring.cancel();
    if (m_simulationLane.isBusy()) {
        m_simulationLane.stop();
        m_unsimulated.value().calls.stopped(tr("The simulation was cancelled. Resume starts it again."));
    }
    if (isRunning()) {
        m_runLane.stop();
        end(Ending::Cancelled);
    }
}

bool EngineBridge::canResume() const {
    return (m_isRunUnfinished && !isRunning()) || (m_unsimulated && !m_simulationLane.isBusy());
}

void EngineBridge::resume() {
    if (m_isRunUnfinished && !isRunning())
        m_unpaired ? pair() : execute();
    if (m_unsimulated && !m_simulationLane.isBusy())
        startSimulation();
}

void EngineBridge::prioritize(TensorId tensor) {
    if (m_run)
        m_run->prioritize(tensor);
}

ModelPtr EngineBridge::modelOf(ModelId model) const {
    const std::vector<ModelPtr> models = hasWeights() ? m_run->comparison()->models() : std::vector<ModelPtr>();
    return model < models.size() ? models[model] : nullptr;
}

ComparisonPtr EngineBridge::comparison() const {
    return hasWeights() ? m_run->comparison() : nullptr;
}

void EngineBridge::measureInFull(TensorId tensor, const std::vector<CandidateId>& candidates,
                                 std::function<void(RecordPtr)> done) {
    if (!hasWeights())
        return;
    m_detailLane.restart([run = m_run, tensor, candidates, done = std::move(done)](const std::stop_token& stop) {
        const Job& job = run->comparison()->jobs()[tensor];
        return [done, record = std::make_shared<const TensorRecord>(
                          ql::measureInFull(job, *run->record(tensor), candidates, stop))] { done(record); };
    });
}

void EngineBridge::zoom(const ZoomRequest& request, std::function<void(ZoomResult)> done) {
    if (!hasWeights())
        return;
    m_zoomLane.restart([comparison = m_run->comparison(), curvatures = m_scoring.curvatures(), request,
                        done = std::move(done)](const std::stop_token& stop) {
        ZoomResult result;
        for (const std::optional<MapSource>& source : request.sources) {
            auto& map = result.maps.emplace_back();
            if (!source)
                continue;
            try {
                const ZoomSource operands = zoomSourceOf(*comparison, curvatures.get(), request.tensor, *source);
                map = std::make_shared<CellMap>(ql::zoom(operands, request.rect, request.maxCells, stop));
            } catch (const Error& error) {
                result.problem = error.what();
            }
        }
        return [done, result] { done(result); };
    });
}

void EngineBridge::probe(TensorId tensor, const Rect& weight,
                         std::function<void(std::vector<std::optional<WeightProbe>>)> done) {
    if (!hasWeights())
        return;
    m_probeLane.restart(
        [comparison = m_run->comparison(), tensor, weight, done = std::move(done)](const std::stop_token& stop) {
            std::vector<std::optional<WeightProbe>> probes(comparison->models().size() +
                                                           comparison->extras().stored.size());
            for (const ModelId model : IdRange<ModelId>(probes.size())) {
                if (const Operand& operand = operandOf(*comparison, tensor, model);
                    operand.isDecodable() && !isFailure(operand.status))
                    probes[model] = probeWeight(operand, weight.row, weight.col, stop);
            }
            return [done, probes] { done(probes); };
        });
}

void EngineBridge::simulate(const PlanSource& source, const SimulationSettings& settings, SimulationCalls calls) {
    m_unsimulated = {source, settings, std::move(calls)};
    startSimulation();
}

void EngineBridge::startSimulation() {
    const SimulationRequest request = m_unsimulated.value();
    m_simulation.reset();
    request.calls.started();
    m_simulationLane.restart([this, request](const std::stop_token& whilePreparing) {
        PlanSpace outline(request.source.model, request.settings.quantizer, request.source.importance);
        const auto simulation = std::make_shared<Simulation>(std::move(outline), measuringOf(request.settings),
                                                             availableThreads(), whilePreparing);
        // The GUI thread takes it first, to show its progress.
        return [this, simulation, done = request.calls.done] {
            m_simulation = simulation;
            m_simulationLane.start([this, simulation, done](const std::stop_token& stop) {
                return [this, done, space = simulation->run(stop)] {
                    stopSimulating();
                    done(space);
                };
            });
        };
    });
}

void EngineBridge::stopSimulating() {
    m_unsimulated.reset();
    m_simulation.reset();
    m_simulationLane.stop();
    Q_EMIT activityChanged();
}

void EngineBridge::save(std::vector<OutputFile> files) {
    m_saveLane.start([this, inputs = m_inputs, files = std::move(files)](const std::stop_token& stop) {
        for (const OutputFile& file : files)
            writeOutput(file, inputs, stop);
        std::string more;
        if (files.size() > 1) {
            const bool arePlots = files.front().createsFolder;
            more = concat(" and ", counted(files.size() - 1, arePlots ? "plot" : "more file"));
        }
        return [this, message = qs(concat("Saved ", files.empty() ? "nothing" : files.back().path.string(), more))] {
            Q_EMIT noted(message);
        };
    });
}

} // namespace ql
