#include "engine/planner/simulation.h"

#include "engine/analysis/tile_source.h"
#include "engine/core/text.h"
#include "engine/matrix/patch.h"
#include "engine/matrix/transposed.h"
#include "engine/planner/sensitivity.h"

#include <cmath>
#include <map>

namespace ql {
namespace {

constexpr int64_t kBandRows = 2048;
static_assert(Strip::kStripRows == kMaxTileRows);

struct Task {
    PlanLayer* layer;
    const PlanLayer::Tensor* tensor;
    int64_t firstRow;
    std::vector<Energy> errors;
    std::optional<Problem> failure;
};

Extent extentOf(const PlanLayer::Tensor& tensor) {
    const Extent stored = matrixExtent(tensor.job.reference.shape().value());
    return tensor.isTransposed ? Extent{stored.cols, stored.rows} : stored;
}

/// Returns the share of the tensor that the band is.
double simulateBand(Task& task, const std::vector<PlanType>& types, WorkspacePool& pool, const std::stop_token& stop) {
    const Job& job = task.tensor->job;
    const MatrixPtr matrix = task.tensor->isTransposed ? transposed(job.reference.open()) : job.reference.open();
    const Extent extent = matrix->extent();
    std::vector<float> importance = job.readImportance ? job.readImportance().values : std::vector<float>();
    if (std::ssize(importance) != extent.cols)
        importance.assign(static_cast<size_t>(extent.cols), 1);

    const Rect band = Rect{task.firstRow, 0, kBandRows, extent.cols}.clippedTo(Rect::covering(extent));
    const WorkspacePool::Lease workspace = pool.borrow();
    TileSource source(*matrix, band, pool.slabBytes(1), *workspace, 0);
    const Buffer<float> strip(static_cast<size_t>(extent.cols * Strip::kStripRows));
    task.errors.resize(types.size());
    forEachTile(band, Strip::kStripRows, stop, [&](const Rect& rect) {
        const Tile tile = source.decode(rect, stop).values;
        for (int64_t row = rect.rows; row < Strip::kStripRows; ++row)
            std::fill_n(tile.row(row), rect.cols, 0.0F);
        transposeTile(tile, {Strip::kStripRows, rect.cols},
                      {strip.data() + rect.col * Strip::kStripRows, Strip::kStripRows});
        if (rect.endCol() == extent.cols)
            addRoundingErrors({strip.data(), extent.cols, importance.data()}, types, task.layer->possible, task.errors);
    });
    return static_cast<double>(band.rows) / static_cast<double>(extent.rows);
}

} // namespace

Simulation::Simulation(PlanSpace space) : m_space(std::move(space)) {
    for (const PlanLayer& layer : m_space.layers) {
        for (const PlanLayer::Tensor& tensor : layer.tensors)
            m_totalBytes += tensor.job.reference.storedBytes();
    }
}

PlanSpacePtr Simulation::run(int threads, const std::stop_token& stop) {
    std::vector<Task> tasks;
    for (PlanLayer& layer : m_space.layers) {
        for (const PlanLayer::Tensor& tensor : layer.tensors) {
            for (int64_t row = 0; row < extentOf(tensor).rows; row += kBandRows)
                tasks.push_back({&layer, &tensor, row, {}, {}});
        }
    }
    WorkspacePool pool(threads);
    withThreads(threads, [&] {
        parallelFor(tasks.size(), [&](size_t i) {
            try {
                const double share = simulateBand(tasks[i], m_space.types(), pool, stop);
                m_doneBytes +=
                    static_cast<uint64_t>(share * static_cast<double>(tasks[i].tensor->job.reference.storedBytes()));
            } catch (const Error& error) {
                tasks[i].failure = error.problem();
            }
        });
    });
    // With nothing read there is nothing to plan from.
    if (!tasks.empty() && std::ranges::all_of(tasks, [](const Task& task) { return task.failure.has_value(); }))
        throw Error(*tasks.front().failure);
    std::map<const PlanLayer*, Problem> unreadable;
    for (const Task& task : tasks) {
        if (task.failure)
            unreadable.try_emplace(task.layer, *task.failure);
        for (size_t type = 0; type < task.errors.size(); ++type)
            task.layer->errors[type].merge(task.errors[type]);
    }
    const std::vector<float> finalGains =
        m_space.finalNorm.isDecodable() ? readValues(m_space.finalNorm.open(), stop) : std::vector<float>();
    for (PlanLayer& layer : m_space.layers) {
        layer.signal = std::exchange(layer.errors.back(), {});
        const auto failure = unreadable.find(&layer);
        if (failure != unreadable.end() || !std::isfinite(layer.signal.squared + layer.signal.weighted)) {
            const std::string why = failure == unreadable.end()
                                        ? "holds NaN or infinity"
                                        : concat("cannot be read (", failure->second.text(), ")");
            m_space.notes.push_back(concat(layer.name, " ", why, ", and stays unquantized"));
            layer.possible = TypeSet{1} << m_space.unquantized();
            layer.signal = {};
        }
        if (layer.isHead)
            layer.sensitivity += headSensitivity(layer.signal.squared / static_cast<double>(layer.weights), finalGains);
    }
    return std::make_shared<PlanSpace>(std::move(m_space));
}

Progress Simulation::progress() const {
    return {m_doneBytes, m_totalBytes, 0,
            std::chrono::duration<double>(std::chrono::steady_clock::now() - m_started).count()};
}

} // namespace ql
