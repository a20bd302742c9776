#include "app/window/engine_bridge.h"

#include "engine/analysis/report_cache.h"
#include "engine/core/files.h"
#include "engine/core/text.h"
#include "engine/findings/findings.h"
#include "engine/planner/simulation.h"
#include "widgets/qt_text.h"

#include <QElapsedTimer>

namespace ql {
namespace {

constexpr int kPollMilliseconds = 150;

/// Sides count as in Report::labels().
const Operand& operandOf(const Comparison& comparison, TensorId tensor, size_t side) {
    const Job& job = comparison.jobs().at(tensor);
    if (!comparison.reference())
        return job.candidates.at(side);
    return side == 0 ? job.reference : job.candidates.at(side - 1);
}

} // namespace

EngineBridge::EngineBridge(QObject* parent) : QObject(parent) {
    connect(&m_poll, &QTimer::timeout, this, &EngineBridge::poll);
}

void EngineBridge::start(Lane& lane, Task task) {
    lane.enqueue([this, stop = lane.token(), task = std::move(task)] {
        lowerThreadPriority(); // the engine takes every core, and the window must not wait for one
        try {
            answer(stop, task(stop));
        } catch (const Cancelled&) {
            return;
        } catch (const std::bad_alloc&) {
            answer(stop, [this] { Q_EMIT failed(tr("There is not enough memory.")); });
        } catch (const std::exception& error) {
            answer(stop, [this, message = qs(error.what())] { Q_EMIT failed(message); });
        }
    });
}

void EngineBridge::answer(const std::stop_token& stop, const std::function<void()>& action) {
    // Stopping happens on the GUI thread too, so that a check there cannot miss it.
    QMetaObject::invokeMethod(
        this,
        [stop, action] {
            if (action && !stop.stop_requested())
                action();
        },
        Qt::QueuedConnection);
}

void EngineBridge::restart(Lane& lane, Task task) {
    lane.stop();
    start(lane, [task = std::move(task)](const std::stop_token& stop) {
        throwIfCancelled(stop);
        return task(stop);
    });
}

void EngineBridge::open(PathFinder findPaths, std::function<void(Opened)> done) {
    start(m_openLane, [findPaths = std::move(findPaths), done = std::move(done)](const std::stop_token& stop) {
        return [done, opened = std::make_shared<Opened>(openPaths(findPaths(), stop))] { done(std::move(*opened)); };
    });
}

void EngineBridge::compare(ModelPtr reference, std::vector<ModelPtr> candidates, Extras extras) {
    m_poll.stop();
    m_analysis.reset();
    restart(m_analysisLane, [this, reference = std::move(reference), candidates = std::move(candidates),
                             extras = std::move(extras)](const std::stop_token& /*stop*/) {
        const auto comparison = std::make_shared<const Comparison>(reference, candidates, extras);
        return [this, comparison, outline = std::make_shared<const Report>(withFindings(comparison->outline()))] {
            adopt(comparison, *outline);
        };
    });
}

void EngineBridge::join(std::vector<StoredCandidate> candidates) {
    clear();
    m_stored = candidates;
    start(m_analysisLane, [this, candidates = std::move(candidates)](const std::stop_token& /*stop*/) {
        return [this, report = withFindings(joinedReport(candidates))] { Q_EMIT outlineReady(report); };
    });
}

void EngineBridge::clear() {
    for (Lane* lane : {&m_analysisLane, &m_detailLane, &m_zoomLane, &m_probeLane})
        lane->stop();
    m_poll.stop();
    m_analysis.reset();
    m_comparison.reset();
    m_stored.clear();
}

void EngineBridge::adopt(ComparisonPtr comparison, const Report& outline) {
    clear();
    m_comparison = std::move(comparison);
    analyse(outline);
    Q_EMIT outlineReady(outline);
}

void EngineBridge::analyse(const Report& start) {
    m_analysis = std::make_shared<Analysis>(m_comparison, start);
    m_publishedTensors = 0;
    m_poll.start(kPollMilliseconds);
    restart(
        m_analysisLane,
        [this, comparison = m_comparison, analysis = m_analysis](const std::stop_token& stop) -> std::function<void()> {
            const ReportCache cache(*comparison, false);
            if (std::optional<Report> cached = cache.load()) {
                return [this, report = withFindings(std::move(*cached))] {
                    m_analysis = std::make_shared<Analysis>(m_comparison, report);
                    end(Ending::FromCache);
                };
            }
            if (!analysis->run(stop))
                return {};
            analysis->setFindings(withFindings(analysis->snapshot()).findings);
            return [this, cache, analysis] {
                end(Ending::Finished);
                m_saveLane.enqueue([cache, analysis] { cache.store(analysis->snapshot()); });
            };
        });
    Q_EMIT progressChanged(m_analysis->progress());
}

void EngineBridge::poll() {
    QElapsedTimer timer;
    timer.start();
    const Progress progress = m_analysis->progress();
    Q_EMIT progressChanged(progress);
    if (std::exchange(m_publishedTensors, progress.doneTensors) != progress.doneTensors)
        Q_EMIT resultsChanged(m_analysis->snapshot());
    // Showing a huge report must not take the cores from measuring it.
    m_poll.setInterval(std::max(kPollMilliseconds, 30 * static_cast<int>(timer.elapsed())));
}

void EngineBridge::end(Ending ending) {
    m_poll.stop();
    const Progress progress = m_analysis->progress();
    Q_EMIT resultsChanged(m_analysis->snapshot());
    Q_EMIT ended(ending, progress);
}

void EngineBridge::cancel() {
    if (!isRunning())
        return;
    m_analysisLane.stop();
    end(Ending::Cancelled);
}

void EngineBridge::resume() {
    if (m_analysis && !isRunning())
        analyse(m_analysis->snapshot());
}

void EngineBridge::prioritize(TensorId tensor) {
    if (isRunning())
        m_analysis->prioritize(tensor);
}

void EngineBridge::measureInFull(TensorId tensor, const std::vector<size_t>& candidates,
                                 std::function<void(RecordPtr)> done) {
    if (!m_analysis)
        return;
    restart(m_detailLane, [comparison = m_comparison, outline = m_analysis->record(tensor), tensor, candidates,
                           done = std::move(done)](const std::stop_token& stop) {
        return [done, record = std::make_shared<const TensorRecord>(
                          ql::measureInFull(comparison->jobs()[tensor], *outline, candidates, stop))] { done(record); };
    });
}

void EngineBridge::zoom(const ZoomRequest& request, std::function<void(ZoomResult)> done) {
    if (!m_comparison)
        return;
    restart(m_zoomLane, [comparison = m_comparison, request, done = std::move(done)](const std::stop_token& stop) {
        ZoomResult result;
        for (const std::optional<MapSource>& source : request.sources) {
            auto& map = result.maps.emplace_back();
            if (!source)
                continue;
            const Operand* minus =
                source->minusSide ? &operandOf(*comparison, request.tensor, *source->minusSide) : nullptr;
            try {
                map = std::make_shared<CellMap>(ql::zoom({&operandOf(*comparison, request.tensor, source->side), minus},
                                                         request.rect, request.maxCells, stop));
            } catch (const Error& error) {
                result.problem = error.what();
            }
        }
        return [done, result] { done(result); };
    });
}

void EngineBridge::probe(TensorId tensor, const Rect& weight,
                         std::function<void(std::vector<std::optional<WeightProbe>>)> done) {
    if (!m_comparison)
        return;
    restart(m_probeLane,
            [comparison = m_comparison, tensor, weight, done = std::move(done)](const std::stop_token& /*stop*/) {
                std::vector<std::optional<WeightProbe>> probes(comparison->models().size() +
                                                               comparison->extras().stored.size());
                for (size_t side = 0; side < probes.size(); ++side) {
                    if (const Operand& operand = operandOf(*comparison, tensor, side);
                        operand.isDecodable() && !isFailure(operand.status))
                        probes[side] = probeWeight(operand, weight.row, weight.col);
                }
                return [done, probes] { done(probes); };
            });
}

PlanSource EngineBridge::planSource() const {
    if (!m_comparison)
        return {};
    const std::vector<ModelPtr> models = m_comparison->models();
    return {models.front(), m_comparison->extras().importance, usualQuantizer(models)};
}

void EngineBridge::simulate(const PlanSource& source, Quantizer quantizer, SimulationCalls calls) {
    restart(m_simulationLane,
            [this, source, quantizer, calls = std::move(calls)](const std::stop_token& stop) -> std::function<void()> {
                try {
                    const auto simulation =
                        std::make_shared<Simulation>(PlanSpace(source.model, quantizer, source.importance));
                    answer(stop, [calls, simulation] { calls.started(simulation); });
                    return [calls, space = simulation->run(availableThreads(), stop)] { calls.done(space); };
                } catch (const Error& error) {
                    return [calls, message = std::string(error.what())] { calls.failed(message); };
                }
            });
}

void EngineBridge::compute(std::function<std::function<void()>()> work) {
    restart(m_computeLane, [work = std::move(work)](const std::stop_token& /*stop*/) { return work(); });
}

void EngineBridge::save(std::vector<OutputFile> files) {
    start(m_saveLane, [this, comparison = m_comparison, stored = m_stored,
                       files = std::move(files)](const std::stop_token& /*stop*/) {
        for (const OutputFile& file : files) {
            if (comparison)
                comparison->refuseAsOutput(file.path);
            for (const StoredCandidate& candidate : stored) {
                if (!candidate.report->importedFrom.empty())
                    candidate.refuseAsOutput(file.path);
            }
            if (file.createsFolder)
                createFolder(file.path.parent_path());
            writeWholeFile(file.path, file.makeBytes());
        }
        const std::string more = files.size() > 1 ? concat(" and ", counted(files.size() - 1, "plot")) : "";
        return [this, message = qs(concat("Saved ", files.empty() ? "nothing" : files.back().path.string(), more))] {
            Q_EMIT saved(message);
        };
    });
}

} // namespace ql
