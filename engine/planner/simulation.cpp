#include "engine/planner/simulation.h"

#include "engine/analysis/tile_source.h"
#include "engine/core/simd.h"
#include "engine/core/text.h"
#include "engine/matrix/transposed.h"
#include "engine/planner/damage.h"

#include <numeric>

namespace ql {
namespace {

constexpr int64_t kTaskRows = 512;
static_assert(Strip::kStripRows == kMaxTileRows);

/// The floating-point operations of a product that take as long as rounding some of a layer's weights in every way.
double flopsToRound(const PlanSpace& space, const PlanLayer& layer, int64_t weights) {
    constexpr double kOfPlainRounding = 40;
    constexpr double kOfSearch = 500;
    double flops = 0;
    for (size_t type = 0; type < space.types().size(); ++type) {
        const bool searches = space.types()[type].rounding.searches(space.importance != nullptr);
        flops += holds(layer.possible, type) ? (searches ? kOfSearch : kOfPlainRounding) : 0;
    }
    return flops * static_cast<double>(weights);
}

/// A tensor with a row per output, and what is known of how its weights matter.
struct OpenTensor {
    MatrixPtr values;
    MatrixPtr curvature;           ///< may be null
    std::vector<float> importance; ///< may be empty

    OpenTensor(const PlanLayer::Tensor& tensor, const Curvatures* curvatures) {
        const Operand& stored = tensor.job.reference;
        const Extent extent = tensor.extent;
        values = tensor.isTransposed ? transposed(stored.openAs({extent.cols, extent.rows})) : stored.openAs(extent);
        curvature = curvatures == nullptr ? nullptr : curvatures->of(stored);
        if (curvature && tensor.isTransposed)
            curvature = transposed(curvature);
        if (curvature && curvature->extent() != extent)
            curvature = nullptr;
        if (tensor.job.readImportance)
            importance = tensor.job.readImportance().values;
        if (std::ssize(importance) != extent.cols)
            importance.clear();
    }
};

void copyIntoStrip(Tile tile, const Rect& rect, float* strip) {
    for (int64_t row = rect.rows; row < Strip::kStripRows; ++row)
        std::fill_n(tile.row(row), rect.cols, 0.0F);
    transposeTile(tile, {Strip::kStripRows, rect.cols}, {strip + rect.col * Strip::kStripRows, Strip::kStripRows});
}

/// One for each type.
std::vector<Energy> roundBand(const OpenTensor& tensor, const Rect& band, const std::vector<PlanType>& types,
                              TypeSet possible, WorkspacePool& pool, const std::stop_token& stop) {
    const WorkspacePool::Lease workspace = pool.borrow();
    TileSource source(*tensor.values, band, pool.slabBytes(1), *workspace, 0);
    const auto stripSize = static_cast<size_t>(roundUp(band.cols, kMaxLanes) * Strip::kStripRows);
    const Buffer<float> values(stripSize);
    const Buffer<float> stakes(stripSize);
    const float* importance = tensor.importance.empty() ? nullptr : tensor.importance.data();
    std::optional<TileSource> curvatures;
    if (tensor.curvature)
        curvatures.emplace(*tensor.curvature, band, pool.slabBytes(1), *workspace, 1);
    for (int64_t input = 0; !curvatures && input < band.cols; ++input)
        std::fill_n(stakes.data() + input * Strip::kStripRows, Strip::kStripRows,
                    importance == nullptr ? 1 : importance[input]);

    std::vector<Energy> errors(types.size());
    forEachTile(band, Strip::kStripRows, stop, [&](const Rect& rect) {
        copyIntoStrip(source.decode(rect, stop).values, rect, values.data());
        if (curvatures)
            copyIntoStrip(curvatures->decode(rect, stop).values, rect, stakes.data());
        if (rect.endCol() == band.cols)
            addRoundingErrors({values.data(), band.cols, stakes.data(), importance}, types, possible, errors);
    });
    return errors;
}

/// The same for all bands, on all threads. `onRounded` is told the number of weights of each.
std::vector<Energy> roundWhole(const OpenTensor& tensor, const std::vector<PlanType>& types, TypeSet possible,
                               WorkspacePool& pool, const std::stop_token& stop,
                               const std::function<void(int64_t)>& onRounded) {
    const Rect whole = Rect::covering(tensor.values->extent());
    std::vector<std::vector<Energy>> ofBands(static_cast<size_t>(ceilDiv(whole.rows, kTaskRows)));
    parallelFor(ofBands.size(), [&](size_t index) {
        const Rect band = Rect{static_cast<int64_t>(index) * kTaskRows, 0, kTaskRows, whole.cols}.clippedTo(whole);
        ofBands[index] = roundBand(tensor, band, types, possible, pool, stop);
        onRounded(band.area());
    });
    std::vector<Energy> errors(types.size());
    for (const std::vector<Energy>& ofBand : ofBands) {
        for (size_t type = 0; type < errors.size(); ++type)
            errors[type].merge(ofBand[type]);
    }
    return errors;
}

} // namespace

Simulation::Simulation(PlanSpace space, std::optional<ScoringRequest> request, int threads, const std::stop_token& stop)
    : m_space(std::move(space)), m_threads(threads), m_rounding(threads) {
    double flops = 0;
    for (const PlanLayer& layer : m_space.layers)
        flops += flopsToRound(m_space, layer, layer.weights);
    m_rounding.expect(flops);
    if (!request)
        return;
    const bool hasOwnText = request->text != nullptr;
    if (!hasOwnText)
        request->text = std::make_shared<ScoringText>(ScoringText::forPlanning());
    request->threads = threads;
    try {
        const auto reference = std::make_shared<ReferenceOnText>(m_space.model, *request, Problem::Owner::Model, stop);
        m_backwardFlops = m_backwardPass.emplace(reference, nullptr, true).progress().totalFlops;
        m_space.measuredOn = reference->text;
    } catch (const TooManyTokens&) {
        throw;
    } catch (const Error& error) {
        if (hasOwnText)
            throw;
        fallBackToTable(error);
    }
}

void Simulation::fallBackToTable(const Error& cause) {
    m_space.measuredOn.reset();
    m_space.notes.push_back(
        concat("the model cannot be run (", cause.what(), "), so a table of kinds guesses what matters"));
}

CurvaturesPtr Simulation::measureCurvatures(const std::stop_token& stop) {
    if (!m_backwardPass)
        return nullptr;
    try {
        m_backwardPass->run(stop);
    } catch (const Error& error) {
        fallBackToTable(error);
    }
    return m_backwardPass->curvatures();
}

/// llama-imatrix has no entry for an embedding, and by default none for a head, where a few inputs may matter most of
/// all.
void Simulation::completeImportance(const Curvatures& curvatures) {
    // An input that counted for nothing could be rounded to anything.
    constexpr float kLeast = 1e-4F;
    std::vector<std::string_view> completed;
    for (PlanLayer& layer : m_space.layers) {
        const Job& job = layer.tensors.front().job;
        if (!(layer.isHead || layer.isEmbedding) || job.readImportance)
            continue;
        std::vector<float> importance = curvatures.ofInputs(job.reference);
        const auto mean = static_cast<float>(std::reduce(importance.begin(), importance.end(), 0.0) /
                                             static_cast<double>(importance.size()));
        if (!std::isnormal(mean))
            continue;
        for (float& value : importance)
            value = std::max(value / mean, kLeast);
        layer.addedImportance = std::move(importance);
        completed.emplace_back(layer.name);
    }
    if (!completed.empty())
        m_space.notes.push_back(concat("the plan counts on what it measured for ", join(completed, " and "),
                                       ", and exports the importance matrix with that added"));
}

PlanSpacePtr Simulation::run(const std::stop_token& stop) {
    const CurvaturesPtr curvatures = measureCurvatures(stop);
    if (curvatures && m_space.importance && m_space.quantizer == Quantizer::LlamaCpp)
        completeImportance(*curvatures);
    std::vector<RoundedTensor> rounded;
    for (PlanLayer& layer : m_space.layers) {
        for (const PlanLayer::Tensor& tensor : layer.tensors)
            rounded.push_back({&layer, &tensor, std::vector<Energy>(m_space.types().size())});
    }
    WorkspacePool pool(m_threads);
    const auto round = [&](RoundedTensor& result) {
        const PlanLayer& layer = *result.layer;
        OpenTensor tensor(*result.tensor, curvatures.get());
        result.hasCurvature = tensor.curvature != nullptr;
        const int roundings = layer.addedImportance.empty() ? 1 : 2;
        const auto onRounded = [&](int64_t weights) {
            m_rounding.add(flopsToRound(m_space, layer, weights) / roundings);
        };
        const auto errorsNow = [&] {
            return roundWhole(tensor, m_space.types(), layer.possible, pool, stop, onRounded);
        };
        if (!layer.addedImportance.empty()) { // the stock mixes are made without it
            result.errorsWithoutAddition = errorsNow();
            tensor.importance = layer.addedImportance;
        }
        result.errors = errorsNow();
    };
    m_rounding.time([&] {
        parallelFor(rounded.size(), [&](size_t index) {
            try {
                round(rounded[index]);
            } catch (const Error& error) {
                rounded[index].failure = error.problem();
            }
        });
    });
    // With nothing read there is nothing to plan from.
    if (std::ranges::all_of(rounded, [](const RoundedTensor& tensor) { return tensor.failure.has_value(); }))
        throw Error(rounded.front().failure.value());
    assignDamage(rounded, m_space, stop);
    return std::make_shared<PlanSpace>(std::move(m_space));
}

ScoringProgress Simulation::progress() const {
    const ScoringProgress rounding = m_rounding.progress();
    const ScoringProgress backward =
        m_backwardPass && rounding.doneFlops == 0 ? m_backwardPass->progress() : ScoringProgress();
    const double backwardDone = m_backwardFlops - (backward.totalFlops - backward.doneFlops);
    return {backwardDone + rounding.doneFlops, m_backwardFlops + rounding.totalFlops,
            backward.secondsLeft + rounding.secondsLeft};
}

} // namespace ql
