#include "engine/analysis/delta.h"

#include "engine/formats/parts/plain_matrix.h"
#include "engine/matrix/arithmetic.h"
#include "engine/matrix/held.h"
#include "engine/matrix/patch.h"
#include "engine/matrix/scaled.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/analysis/delta.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

void sumDeltaTile(const DecodedTile& delta, Tile reference, Tile candidate, Delta& sums) {
    const Lanes<float> d;
    auto peak = hn::Zero(d);
    for (int64_t top = 0; top < delta.rect.rows; top += kRowsAtOnce) {
        auto absolute = hn::Zero(d);
        auto squared = absolute;
        auto dot = absolute;
        for (int64_t row = top; row < top + kRowsAtOnce; ++row) {
            for (int64_t col = 0; col < delta.rect.cols; col += hn::MaxLanes(d)) {
                const auto change = hn::LoadU(d, delta.values.row(row) + col);
                const auto error =
                    hn::Sub(hn::LoadU(d, candidate.row(row) + col), hn::LoadU(d, reference.row(row) + col));
                absolute = hn::Add(absolute, hn::Abs(change));
                squared = hn::MulAdd(change, change, squared);
                dot = hn::MulAdd(error, change, dot);
                peak = hn::Max(peak, hn::Abs(change));
            }
        }
        sums.absolute += sumOfLanes(d, absolute);
        sums.squared += sumOfLanes(d, squared);
        sums.dot += sumOfLanes(d, dot);
    }
    sums.count += delta.rect.area();
    sums.peak = std::max<double>(sums.peak, maxOfLanes(d, peak));
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(sumDeltaTile);

std::vector<double> squaredNorms(const Matrix& matrix, bool ofColumns, WorkspacePool& pool,
                                 const std::stop_token& stop) {
    const Rect all = Rect::covering(matrix.extent());
    std::vector<double> rows(static_cast<size_t>(all.rows + kMaxLanes));
    std::vector<double> columns(static_cast<size_t>(all.cols + kMaxLanes));
    const WorkspacePool::Lease workspace = pool.borrow();
    TileSource source(matrix, all, pool.slabBytes(1), *workspace, 0);
    forEachTile(all, kMaxTileRows, stop, [&](const Rect& rect) {
        const DecodedTile tile = source.decode(rect, stop);
        sumValues(tile.values, tile.extent(), {rows.data() + rect.row, columns.data() + rect.col});
    });
    return ofColumns ? columns : rows;
}

} // namespace

MatrixPtr openDelta(const Operand& adapter, const Operand* base, WorkspacePool& pool, const std::stop_token& stop) {
    MatrixPtr change = adapter.open();
    const Adaptation* adaptation = adapter.weight->adaptation.get();
    if (base == nullptr || (adaptation != nullptr && adaptation->magnitudes == nullptr))
        return change;
    if (adaptation != nullptr) {
        const MatrixPtr direction = plus(change, base->open());
        std::vector<float> factors = readValues(plainRow(*adaptation->magnitudes), stop);
        const std::vector<double> norms = squaredNorms(*direction, adaptation->hasMagnitudePerColumn, pool, stop);
        for (size_t i = 0; i < factors.size(); ++i)
            factors[i] = norms[i] > 0 ? static_cast<float>(factors[i] / std::sqrt(norms[i])) : 0;
        change = (adaptation->hasMagnitudePerColumn ? columnsTimes : rowsTimes)(direction, held(std::move(factors)));
    }
    return plus(change, base->open(), -1);
}

Delta describeDelta(const Operand& adapter, Delta sums) {
    if (const auto& adaptation = adapter.weight->adaptation) {
        sums.rank = adaptation->rank;
        sums.alpha = adaptation->alpha;
        sums.scale = adaptation->scale;
    }
    return sums;
}

void sumDelta(const DecodedTile& delta, Tile reference, Tile candidate, Delta& sums) {
    HWY_DYNAMIC_DISPATCH(sumDeltaTile)(delta, reference, candidate, sums);
}

} // namespace ql
#endif
