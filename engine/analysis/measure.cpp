#include "engine/analysis/measure.h"

#include "engine/analysis/band_tally.h"
#include "engine/analysis/delta.h"
#include "engine/analysis/spread.h"
#include "engine/analysis/tile_grid.h"
#include "engine/analysis/unfolding.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"

#include <map>

namespace ql {
namespace {

constexpr int kExactPasses = 2;

/// A sample is in memory, so that passes are cheap and tables that suit its size pay; a whole tensor is on disk.
int samplePasses(int64_t size) {
    return size > 8192 ? 3 : size > 512 ? 4 : 6;
}

CellMap mapGeometry(const TileGrid& grid, int side) {
    const Extent extent = grid.extent();
    side = std::max(side, 1);
    return {Rect::covering(extent),
            {roundUp(ceilDiv(extent.rows, side), grid.tileRows()), ceilDiv(extent.cols, side)},
            {},
            {}};
}

struct BandResult {
    std::optional<ReferenceBand> reference;       ///< first pass only
    std::vector<CandidateBand> candidates;        ///< likewise
    std::vector<Delta> deltas;                    ///< likewise, one per side, if there is an adapter
    std::optional<Spread> spread;                 ///< if every weight is counted
    std::vector<std::optional<Problem>> failures; ///< one per side
};

struct OpenSubject : Subject {
    MatrixPtr matrix;
};

/// Runs `read`, and marks its Error as the adapter's.
auto readAdapter(const auto& read) {
    try {
        return read();
    } catch (const Error& error) {
        throw Error(error.problem().ownedBy(Problem::Owner::Adapter));
    }
}

/// For a problem that stops the whole job. It is the first subject's own, unless it is the adapter's.
void failAll(std::span<const Subject> subjects, const Problem& problem) {
    const bool isOfAdapter = problem.owner == Problem::Owner::Adapter;
    if (!isOfAdapter)
        subjects.front().entry->fail(problem);
    for (const Subject& candidate : subjects.subspan(1))
        candidate.entry->fail(isOfAdapter ? problem : problem.ownedBy(Problem::Owner::Reference));
    if (subjects.size() == 1) // an adapter that stands alone is the model
        subjects.front().entry->fail(problem.ownedBy(Problem::Owner::Model));
}

void markAsRead(Entry& entry) {
    entry.basis = Basis::Weights;
    if (entry.status == Status::NotComputed)
        entry.status = Status::Ok;
}

/// Without the candidates whose decoder cannot be made. Throws Error if the reference's cannot.
std::vector<OpenSubject> openAll(std::span<const Subject> subjects, const std::stop_token& stop) {
    std::vector<OpenSubject> open;
    for (const Subject& subject : subjects) {
        try {
            auto [matrix, steps] = openUnfolded(*subject.operand, stop);
            // The window measures a tensor again, into an entry that may have them already.
            for (Step& step : steps)
                addStep(subject.entry->steps, std::move(step));
            open.push_back({subject, std::move(matrix)});
        } catch (const Error& error) {
            if (open.empty())
                throw;
            subject.entry->fail(error.problem());
        }
    }
    return open;
}

/// The state of one job. Side 0 is the reference.
class Measurement {
public:
    Measurement(std::span<const OpenSubject> subjects, const MeasureOptions& options, WorkspacePool& pool,
                const std::stop_token& stop)
        : m_subjects(subjects), m_options(options), m_pool(pool), m_stop(stop),
          m_grid(matrixExtent(subjects.front().operand->shape().value())),
          m_streamsSpread(options.exact && !m_grid.samplesEveryWeight()),
          m_map(mapGeometry(m_grid, options.resolution.mapSide)),
          m_spread(subjects.size() - 1, m_streamsSpread ? m_grid.extent().area() : m_grid.sampleSize(),
                   options.resolution.histogramBins,
                   m_streamsSpread ? kExactPasses : samplePasses(m_grid.sampleSize())) {
        try {
            m_importance = options.readImportance ? options.readImportance() : Importance();
        } catch (const Error& error) {
            m_importanceProblem = error.problem().ownedBy(Problem::Owner::ImportanceMatrix);
        }
        if (options.adapter != nullptr)
            m_delta = readAdapter([&] {
                return openDelta(*options.adapter, subjects.size() > 1 ? subjects.front().operand : nullptr, pool,
                                 stop);
            });
        m_sides.reserve(subjects.size());
        for (const Subject& subject : subjects) {
            m_sides.push_back({StoredTally(codeCountOf(subject)),
                               EnergyTally(m_grid.extent(), options.resolution.profileBins, m_importance),
                               CellTally(m_map, m_map.rect), LargestErrors(options.resolution.largestErrors),
                               Buffer<float>(m_streamsSpread ? 0 : static_cast<size_t>(m_grid.sampleSize()))});
            if (subject.evidence != nullptr && m_sides.size() > 1)
                m_sides.back().survey.emplace(m_grid.extent());
        }
    }

    void run() {
        readPass(true);
        for (size_t side = 1; side < m_sides.size(); ++side) {
            const Side& candidate = m_sides[side];
            if (candidate.failure || (candidate.sums.maxAbsError == 0 && candidate.sums.nonFiniteErrors == 0))
                m_spread.markExact(side);
        }
        if (m_streamsSpread)
            m_spread.endPass();
        while (!m_spread.isDone() && !m_sides.front().failure) {
            if (m_streamsSpread)
                readPass(false);
            else
                offerSamples();
            m_spread.endPass();
        }
        if (const std::optional<Problem>& failure = m_sides.front().failure)
            throw Error(*failure);
        for (size_t side = 0; side < m_sides.size(); ++side) {
            writeEntry(side);
            handOverEvidence(side);
        }
    }

private:
    struct Side {
        StoredTally stored;
        EnergyTally energy;
        CellTally cells;
        LargestErrors largest;
        Buffer<float> sample;
        Sums sums{};
        Delta delta{};
        std::optional<Survey> survey{};
        std::optional<Problem> failure{};
    };

    static int codeCountOf(const Subject& subject) { return subject.operand->scheme().codeCount; }

    [[nodiscard]] bool needsReferenceEnergy() const { return m_sides.size() == 1 || !m_importance.values.empty(); }

    /// Bands finish in any order but merge in their own, so that no sum depends on the threads.
    void readPass(bool isFirst) {
        const std::optional<Spread> emptySpread = m_streamsSpread ? std::optional(m_spread) : std::nullopt;
        std::mutex mutex;
        std::map<size_t, BandResult> waiting;
        size_t nextToMerge = 0;
        parallelFor(m_grid.bandCount(), [&](size_t band) {
            BandResult result = readBand(m_grid.band(band), isFirst, emptySpread);
            if (m_options.onProgress)
                m_options.onProgress(static_cast<double>(m_grid.band(band).rows) /
                                     static_cast<double>(m_grid.extent().rows) / (m_streamsSpread ? kExactPasses : 1));
            const std::scoped_lock lock(mutex);
            waiting.emplace(band, std::move(result));
            for (; !waiting.empty() && waiting.begin()->first == nextToMerge; ++nextToMerge)
                mergeBand(waiting.extract(waiting.begin()).mapped());
        });
    }

    BandResult readBand(const Rect& band, bool isFirst, const std::optional<Spread>& emptySpread) {
        BandResult result{.spread = emptySpread, .failures = std::vector<std::optional<Problem>>(m_sides.size())};
        const WorkspacePool::Lease workspace = m_pool.borrow();
        std::vector<TileSource> sources;
        for (size_t side = 0; side < m_sides.size(); ++side) {
            sources.emplace_back(*m_subjects[side].matrix, band, m_pool.slabBytes(m_sides.size()), *workspace, side);
            if (isFirst && side == 0)
                result.reference.emplace(band, codeCountOf(m_subjects[side]), needsReferenceEnergy());
            else if (isFirst)
                result.candidates.emplace_back(band, codeCountOf(m_subjects[side]), m_map,
                                               m_options.resolution.largestErrors);
        }
        if (isFirst && m_delta) {
            sources.emplace_back(*m_delta, band, m_pool.slabBytes(m_sides.size()), *workspace, m_sides.size(),
                                 &workspace->delta);
            result.deltas.resize(m_sides.size());
        }
        try {
            forEachTile(band, m_grid.tileRows(), m_stop,
                        [&](const Rect& rect) { readTile(rect, sources, *workspace, result); });
        } catch (const Error& error) {
            result.failures.front() = error.problem();
        }
        for (CandidateBand& candidate : result.candidates)
            candidate.finish();
        return result;
    }

    void readTile(const Rect& rect, std::vector<TileSource>& sources, Workspace& workspace, BandResult& result) {
        const DecodedTile reference = sources.front().decode(rect, m_stop);
        if (result.reference)
            result.reference->add(reference, workspace.scratch[0].tile());
        offerTile(0, reference, workspace, result);
        const DecodedTile delta =
            result.deltas.empty() ? DecodedTile() : readAdapter([&] { return sources.back().decode(rect, m_stop); });
        if (result.deltas.size() == 1)
            sumDelta(delta, delta.values, delta.values, result.deltas.front());
        for (size_t side = 1; side < m_sides.size(); ++side) {
            if (result.failures[side])
                continue;
            try {
                const DecodedTile candidate = sources[side].decode(rect, m_stop);
                if (result.reference)
                    result.candidates[side - 1].add(candidate, *result.reference, workspace.scratch[1].tile());
                if (!result.deltas.empty())
                    sumDelta(delta, reference.values, candidate.values, result.deltas[side]);
                offerTile(side, candidate, workspace, result);
            } catch (const Error& error) {
                result.failures[side] = error.problem();
            }
        }
    }

    void offerTile(size_t side, const DecodedTile& tile, Workspace& workspace, BandResult& result) {
        if (!result.spread) {
            m_grid.sample(tile.rect, tile.values, m_sides[side].sample.data());
            return;
        }
        float* reference = workspace.scratch[2].tile().data;
        float* values = side == 0 ? reference : workspace.scratch[1].tile().data;
        flatten(tile.values, tile.extent(), values);
        result.spread->add(side, {values, static_cast<size_t>(tile.rect.area())}, reference, values);
    }

    void offerSamples() {
        static_assert(QuantileSelector::kMaxRun <= TileBuffer::kSize);
        const WorkspacePool::Lease workspace = m_pool.borrow();
        const auto size = static_cast<size_t>(m_grid.sampleSize());
        for (size_t first = 0; first < size; first += QuantileSelector::kMaxRun) {
            for (size_t side = 0; side < m_sides.size(); ++side) {
                m_spread.add(side,
                             {m_sides[side].sample.data() + first, std::min(size - first, QuantileSelector::kMaxRun)},
                             m_sides.front().sample.data() + first, workspace->scratch[0].tile().data);
            }
        }
    }

    void mergeBand(const BandResult& result) {
        for (size_t side = 0; side < m_sides.size(); ++side) {
            if (!m_sides[side].failure)
                m_sides[side].failure = result.failures[side];
        }
        for (size_t side = 0; side < result.deltas.size(); ++side)
            m_sides[side].delta.merge(result.deltas[side]);
        if (result.spread)
            m_spread.merge(*result.spread);
        if (!result.reference)
            return;
        m_sides.front().stored.merge(result.reference->stored);
        m_sides.front().energy.merge(result.reference->energy);
        for (size_t i = 0; i < result.candidates.size(); ++i) {
            const CandidateBand& band = result.candidates[i];
            Side& side = m_sides[i + 1];
            side.stored.merge(band.stored);
            side.energy.merge(band.energy);
            side.cells.merge(band.cells);
            side.sums.merge(band.sums);
            if (side.survey)
                side.survey->merge(band);
            for (const WeightError& error : band.largest.errors())
                side.largest.offer(error);
        }
    }

    void writeEntry(size_t index) const {
        const Side& side = m_sides[index];
        Entry& entry = *m_subjects[index].entry;
        if (side.failure) {
            entry.fail(*side.failure);
            return;
        }
        Detail& detail = entry.detail.edit();
        markAsRead(entry);
        if (side.delta.count > 0)
            entry.delta = describeDelta(*m_options.adapter, side.delta);
        entry.codeCounts = side.stored.codes.counts();
        entry.nonFiniteValues = side.stored.nonFiniteValues;
        detail.isExhaustive = m_streamsSpread || m_grid.samplesEveryWeight();
        if (index > 0 || m_sides.size() == 1)
            side.energy.writeProfiles(detail);
        m_spread.writeTo(index, entry);
        if (!isFailure(entry.status))
            entry.problems = caveatsOf(index);
        if (index == 0) {
            detail.importance = side.energy.importanceProfile();
            return;
        }
        entry.sums = side.sums;
        entry.sums->weightedSquaredError = side.energy.weighted();
        entry.sums->weightedReferenceSquared = m_sides.front().energy.weighted();
        detail.largestErrors = side.largest.errors();
        if (m_options.resolution.mapSide > 0 && (side.sums.maxAbsError > 0 || side.sums.nonFiniteErrors > 0)) {
            detail.map = m_map;
            detail.map.rms.resize(static_cast<size_t>(m_map.size().area()));
            detail.map.peak.resize(detail.map.rms.size());
            side.cells.writeTo(detail.map);
        }
    }

    void handOverEvidence(size_t index) {
        Side& side = m_sides[index];
        Evidence* evidence = m_subjects[index].evidence;
        if (evidence == nullptr || side.failure)
            return;
        if (side.survey)
            side.survey->largestErrors = side.largest.errors();
        evidence->survey = std::move(side.survey);
        evidence->isAllZero = m_sides.size() == 1 && side.energy.isAllZero() && side.stored.nonFiniteValues == 0;
    }

    [[nodiscard]] std::vector<Problem> caveatsOf(size_t index) const {
        const Side& side = m_sides[index];
        const Weight& weight = *m_subjects[index].operand->weight;
        std::vector<Problem> caveats;
        const auto add = [&](Problem::Kind kind, const std::string& cause) {
            caveats.push_back(Error(weight.parts.front()->file->name, weight.name, cause, kind).problem());
        };
        if (side.sums.nonFiniteErrors > 0 || (index == 0 && side.stored.nonFiniteValues > 0))
            add(Problem::Kind::NonFinite,
                concat("NaN or infinity in ",
                       counted(std::max(side.sums.nonFiniteErrors, side.stored.nonFiniteValues), "weight"),
                       side.stored.nonFiniteValues > 0 ? "" : " of the reference"));
        if (side.stored.doubtfulWeights > 0)
            add(Problem::Kind::DoubtfulWeights,
                concat("loaders disagree on ", counted(side.stored.doubtfulWeights, "weight"), ": ",
                       weight.scheme.doubt));
        if (m_importanceProblem)
            caveats.push_back(*m_importanceProblem);
        return caveats;
    }

    std::span<const OpenSubject> m_subjects;
    const MeasureOptions& m_options;
    WorkspacePool& m_pool;
    const std::stop_token& m_stop;
    TileGrid m_grid;
    bool m_streamsSpread;
    CellMap m_map;
    Spread m_spread;
    Importance m_importance;
    std::optional<Problem> m_importanceProblem;
    MatrixPtr m_delta; ///< may be null
    std::vector<Side> m_sides;
};

} // namespace

void measure(std::span<const Subject> subjects, const MeasureOptions& options, WorkspacePool& pool,
             const std::stop_token& stop) {
    if (elementCount(subjects.front().operand->shape().value()) == 0) {
        for (const Subject& candidate : subjects.subspan(1))
            candidate.entry->sums.emplace();
        for (const Subject& subject : subjects)
            markAsRead(*subject.entry);
        return;
    }
    try {
        if (const std::vector<OpenSubject> open = openAll(subjects, stop); open.size() > 1 || subjects.size() == 1)
            Measurement(open, options, pool, stop).run();
    } catch (const std::bad_alloc&) {
        const StoredTensor& tensor = *subjects.front().operand->weight->parts.front();
        failAll(subjects, tensor.error("there is not enough memory to read it", Error::Kind::ReadFailed).problem());
    } catch (const Error& error) {
        failAll(subjects, error.problem());
    }
}

} // namespace ql
