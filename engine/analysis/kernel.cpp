#include "engine/analysis/kernel.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/analysis/kernel.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

/// One tile's sums in lanes of T. In float no lane takes more than 64 additions in a row, which keeps it within 1e-6.
/// With kErrors false there is no candidate, and the "error" is the reference itself.
template <class T, bool kErrors>
class TilePass {
public:
    // NOLINTNEXTLINE(*-member-init): only the part of each array that the tile uses is cleared
    TilePass(Tile reference, Tile candidate, Extent extent)
        : m_rows(roundUp(extent.rows, kRowsAtOnce)), m_cols(roundUp(extent.cols, kMaxLanes)) {
        for (int64_t col = 0; col < m_cols; col += kLanes) {
            hn::Store(hn::Zero(kTag), kTag, &m_columnEnergy[col]);
            hn::Store(hn::Zero(kTag), kTag, &m_columnPeak[col]);
        }
        Running total;
        for (int64_t row = 0; row < m_rows; row += kRowsAtOnce)
            addRows(reference, candidate, row, total);
        sumLanesOfRows();
        V peak = hn::Zero(kTag);
        for (int64_t col = 0; col < m_cols; col += kLanes)
            peak = hn::Max(peak, hn::Load(kTag, &m_columnPeak[col]));
        m_peak = maxOfLanes(kTag, peak);
        for (int64_t row = 0; row < m_rows; ++row)
            m_squared += m_rowEnergy[row];
        if constexpr (kErrors)
            m_others = {sumOfLanes(kTag, total.absolute), sumOfLanes(kTag, total.signedSum),
                        sumOfLanes(kTag, total.candidateSquared), sumOfLanes(kTag, total.dot),
                        sumOfLanes(kTag, total.referenceSquared)};
    }

    [[nodiscard]] bool isFinite() const { return std::isfinite(m_squared + m_others[2] + m_others[3] + m_others[4]); }
    /// Squares of values below this lose digits in float.
    [[nodiscard]] bool hasUnderflowed() const {
        constexpr double kSmallest = 0x1p-40;
        return (m_peak > 0 && m_peak < kSmallest) ||
               (kErrors && std::min(m_others[2], m_others[4]) < kSmallest * kSmallest);
    }

    void commit(const EnergySink& sink, TileSums& sums) const {
        for (int64_t row = 0; row < m_rows; ++row)
            sink.rows[row] += m_rowEnergy[row];
        const Lanes<double> d;
        for (int64_t col = 0; col < m_cols; col += hn::MaxLanes(d))
            hn::StoreU(hn::Add(hn::LoadU(d, sink.columns + col), loadAs<double>(&m_columnEnergy[col])), d,
                       sink.columns + col);
        sums.squared = m_squared;
        if constexpr (kErrors) {
            std::copy_n(m_columnPeak.begin(), m_cols, sums.columnPeaks.begin());
            const Lanes<float> f;
            for (int64_t col = 0; col < m_cols; col += hn::MaxLanes(f))
                hn::StoreU(hn::Max(hn::LoadU(f, sink.columnPeaks + col), hn::LoadU(f, &sums.columnPeaks[col])), f,
                           sink.columnPeaks + col);
            sums.absolute = m_others[0];
            sums.signedSum = m_others[1];
            sums.candidateSquared = m_others[2];
            sums.dot = m_others[3];
            sums.referenceSquared = m_others[4];
            sums.peak = m_peak;
        }
    }

private:
    using V = Vector<T>;
    static constexpr Lanes<T> kTag{};
    static constexpr int64_t kLanes = hn::MaxLanes(kTag);

    struct Running {
        V absolute;
        V signedSum;
        V candidateSquared;
        V dot;
        V referenceSquared;

        HWY_INLINE Running()
            : absolute(hn::Zero(kTag)), signedSum(absolute), candidateSquared(absolute), dot(absolute),
              referenceSquared(absolute) {}
        HWY_INLINE void add(const Running& other) {
            absolute = hn::Add(absolute, other.absolute);
            signedSum = hn::Add(signedSum, other.signedSum);
            candidateSquared = hn::Add(candidateSquared, other.candidateSquared);
            dot = hn::Add(dot, other.dot);
            referenceSquared = hn::Add(referenceSquared, other.referenceSquared);
        }
    };

    template <class To, class From>
    static HWY_INLINE Vector<To> loadAs(const From* values) {
        if constexpr (std::is_same_v<To, From>)
            return hn::LoadU(Lanes<To>(), values);
        else
            return hn::PromoteTo(Lanes<To>(), hn::LoadU(hn::Rebind<From, Lanes<To>>(), values));
    }

    /// Four rows at once, so that the column sums are loaded and stored once for every four vectors.
    HWY_INLINE void addRows(Tile reference, Tile candidate, int64_t firstRow, Running& total) {
        std::array<V, kRowsAtOnce> rowEnergy;
        QL_UNROLL for (V& energy : rowEnergy) energy = hn::Zero(kTag);
        Running rows;
        for (int64_t col = 0; col < m_cols; col += kLanes) {
            V energy = hn::Load(kTag, &m_columnEnergy[col]);
            V peak = hn::Load(kTag, &m_columnPeak[col]);
            Running column; // a short chain of its own, so that consecutive columns overlap in the pipeline
            QL_UNROLL for (int64_t i = 0; i < kRowsAtOnce; ++i) {
                const V r = loadAs<T>(reference.row(firstRow + i) + col);
                V e = r;
                if constexpr (kErrors) {
                    const V c = loadAs<T>(candidate.row(firstRow + i) + col);
                    e = hn::Sub(c, r);
                    column.absolute = i == 0 ? hn::Abs(e) : hn::Add(column.absolute, hn::Abs(e));
                    column.signedSum = i == 0 ? e : hn::Add(column.signedSum, e);
                    column.candidateSquared = hn::MulAdd(c, c, column.candidateSquared);
                    column.dot = hn::MulAdd(r, c, column.dot);
                    column.referenceSquared = hn::MulAdd(r, r, column.referenceSquared);
                }
                rowEnergy[i] = hn::MulAdd(e, e, rowEnergy[i]);
                energy = hn::MulAdd(e, e, energy);
                peak = hn::Max(peak, hn::Abs(e));
            }
            hn::Store(energy, kTag, &m_columnEnergy[col]);
            hn::Store(peak, kTag, &m_columnPeak[col]);
            if constexpr (kErrors)
                rows.add(column);
        }
        total.add(rows);
        QL_UNROLL for (int64_t i = 0; i < kRowsAtOnce; ++i)
            hn::Store(rowEnergy[i], kTag, &m_rowEnergy[(firstRow + i) * kLanes]);
    }

    /// Adds neighbouring lanes until each row has one left. Far cheaper than a reduction per row.
    HWY_INLINE void sumLanesOfRows() {
        const int64_t rows = roundUp(m_rows, kLanes);
        std::fill(m_rowEnergy.begin() + m_rows * kLanes, m_rowEnergy.begin() + rows * kLanes, T{0});
        for (int64_t length = rows * kLanes / 2; length >= rows; length /= 2) {
            for (int64_t i = 0; i < length; i += kLanes) {
                const V low = hn::Load(kTag, &m_rowEnergy[2 * i]);
                const V high = hn::Load(kTag, &m_rowEnergy[2 * i + kLanes]);
                hn::Store(hn::Add(hn::ConcatEven(kTag, high, low), hn::ConcatOdd(kTag, high, low)), kTag,
                          &m_rowEnergy[i]);
            }
        }
    }

    alignas(64) std::array<T, kMaxTileRows * kLanes> m_rowEnergy;
    alignas(64) std::array<T, kTileCols> m_columnEnergy;
    alignas(64) std::array<T, kTileCols> m_columnPeak;
    int64_t m_rows;
    int64_t m_cols;
    double m_squared = 0;
    double m_peak = 0;
    std::array<double, 5> m_others{}; ///< in the order of Running
};

/// Float is exact enough unless the values are tiny or huge; only then is the tile summed again in double.
template <bool kErrors>
bool sumTile(Tile reference, Tile candidate, Extent extent, const EnergySink& sink, TileSums& sums) {
    if (const TilePass<float, kErrors> pass(reference, candidate, extent); pass.isFinite() && !pass.hasUnderflowed()) {
        pass.commit(sink, sums);
        return true;
    }
    const TilePass<double, kErrors> pass(reference, candidate, extent);
    if (pass.isFinite())
        pass.commit(sink, sums);
    return pass.isFinite();
}

bool sumValueTile(Tile values, Extent extent, const EnergySink& sink, TileSums& sums) {
    return sumTile<false>(values, {}, extent, sink, sums);
}

bool sumErrorTile(Tile reference, Tile candidate, Extent extent, const EnergySink& sink, TileSums& sums) {
    return sumTile<true>(reference, candidate, extent, sink, sums);
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(sumValueTile);
HWY_EXPORT(sumErrorTile);

bool sumValues(Tile values, Extent extent, const EnergySink& sink) {
    TileSums sums;
    return HWY_DYNAMIC_DISPATCH(sumValueTile)(values, extent, sink, sums);
}

bool sumErrors(Tile reference, Tile candidate, Extent extent, const EnergySink& sink, TileSums& sums) {
    return HWY_DYNAMIC_DISPATCH(sumErrorTile)(reference, candidate, extent, sink, sums);
}

} // namespace ql
#endif
