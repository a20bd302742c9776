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
            for (Lines& lines : m_lines)
                hn::Store(hn::Zero(kTag), kTag, &lines.columns[col]);
            hn::Store(hn::Zero(kTag), kTag, &m_columnPeak[col]);
        }
        Running total;
        for (int64_t row = 0; row < m_rows; row += kRowsAtOnce)
            addRows(reference, candidate, row, total);
        for (Lines& lines : m_lines)
            finishRows(lines);

        V peak = hn::Zero(kTag);
        for (int64_t col = 0; col < m_cols; col += kLanes)
            peak = hn::Max(peak, hn::Load(kTag, &m_columnPeak[col]));
        m_peak = maxOfLanes(kTag, peak);
        m_absolute = sumOfLanes(kTag, total.absolute);
        m_signedSum = sumOfLanes(kTag, total.signedSum);
        m_candidateSquared = sumOfLanes(kTag, total.candidateSquared);
    }

    [[nodiscard]] bool isFinite() const {
        double sum = m_candidateSquared;
        for (const Lines& lines : m_lines)
            sum += lines.total;
        return std::isfinite(sum);
    }

    /// Squares of values below this lose digits in float.
    [[nodiscard]] bool hasUnderflowed() const {
        constexpr double kSmallest = 0x1p-40;
        if constexpr (kErrors) {
            if (std::min(m_candidateSquared, m_lines[kReferenceSquared].total) < kSmallest * kSmallest)
                return true;
        }
        return m_peak > 0 && m_peak < kSmallest;
    }

    void commit(const ErrorSink& sink, TileSums& sums) const {
        sums.squared = commit(m_lines[kSquaredError], sink.squaredError);
        if constexpr (kErrors) {
            sums.referenceSquared = commit(m_lines[kReferenceSquared], sink.referenceSquared);
            sums.dot = commit(m_lines[kDot], sink.dot);
            std::copy_n(m_columnPeak.begin(), m_cols, sums.columnPeaks.begin());
            const Lanes<float> f;
            for (int64_t col = 0; col < m_cols; col += hn::MaxLanes(f))
                hn::StoreU(hn::Max(hn::LoadU(f, sink.columnPeaks + col), hn::LoadU(f, &sums.columnPeaks[col])), f,
                           sink.columnPeaks + col);
            sums.absolute = m_absolute;
            sums.signedSum = m_signedSum;
            sums.candidateSquared = m_candidateSquared;
            sums.peak = m_peak;
        }
    }

private:
    using V = Vector<T>;
    static constexpr Lanes<T> kTag{};
    static constexpr int64_t kLanes = hn::MaxLanes(kTag);

    /// The sums that are kept by row and by column.
    static constexpr size_t kSquaredError = 0;
    static constexpr size_t kReferenceSquared = 1;
    static constexpr size_t kDot = 2;
    static constexpr size_t kLineSums = kErrors ? 3 : 1;

    struct Lines { // NOLINT(*-member-init)
        /// A vector for each row, and after finishRows() one number.
        alignas(64) std::array<T, kMaxTileRows * kLanes> rows;
        alignas(64) std::array<T, kTileCols> columns;
        double total = 0;
    };

    /// The sums that are only needed for the whole tile.
    struct Running {
        V absolute;
        V signedSum;
        V candidateSquared;

        HWY_INLINE Running() : absolute(hn::Zero(kTag)), signedSum(absolute), candidateSquared(absolute) {}

        HWY_INLINE void add(const Running& other) {
            absolute = hn::Add(absolute, other.absolute);
            signedSum = hn::Add(signedSum, other.signedSum);
            candidateSquared = hn::Add(candidateSquared, other.candidateSquared);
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
        std::array<std::array<V, kRowsAtOnce>, kLineSums> ofRow;
        QL_UNROLL for (size_t sum = 0; sum < kLineSums; ++sum) {
            QL_UNROLL for (int64_t i = 0; i < kRowsAtOnce; ++i) ofRow[sum][i] = hn::Zero(kTag);
        }
        Running rows;
        for (int64_t col = 0; col < m_cols; col += kLanes) {
            std::array<V, kLineSums> ofColumn;
            QL_UNROLL for (size_t sum = 0; sum < kLineSums; ++sum) ofColumn[sum] =
                hn::Load(kTag, &m_lines[sum].columns[col]);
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
                    addProduct(r, r, ofRow[kReferenceSquared][i], ofColumn[kReferenceSquared]);
                    addProduct(r, c, ofRow[kDot][i], ofColumn[kDot]);
                }
                addProduct(e, e, ofRow[kSquaredError][i], ofColumn[kSquaredError]);
                peak = hn::Max(peak, hn::Abs(e));
            }
            QL_UNROLL for (size_t sum = 0; sum < kLineSums; ++sum)
                hn::Store(ofColumn[sum], kTag, &m_lines[sum].columns[col]);
            hn::Store(peak, kTag, &m_columnPeak[col]);
            if constexpr (kErrors)
                rows.add(column);
        }
        total.add(rows);
        QL_UNROLL for (size_t sum = 0; sum < kLineSums; ++sum) {
            QL_UNROLL for (int64_t i = 0; i < kRowsAtOnce; ++i)
                hn::Store(ofRow[sum][i], kTag, &m_lines[sum].rows[(firstRow + i) * kLanes]);
        }
    }

    static HWY_INLINE void addProduct(V left, V right, V& ofRow, V& ofColumn) {
        ofRow = hn::MulAdd(left, right, ofRow);
        ofColumn = hn::MulAdd(left, right, ofColumn);
    }

    /// Adds neighbouring lanes until each row has one left. Far cheaper than a reduction per row.
    HWY_INLINE void finishRows(Lines& lines) const {
        const int64_t rows = roundUp(m_rows, kLanes);
        std::fill(lines.rows.begin() + m_rows * kLanes, lines.rows.begin() + rows * kLanes, T{0});
        for (int64_t length = rows * kLanes / 2; length >= rows; length /= 2) {
            for (int64_t i = 0; i < length; i += kLanes) {
                const V low = hn::Load(kTag, &lines.rows[2 * i]);
                const V high = hn::Load(kTag, &lines.rows[2 * i + kLanes]);
                hn::Store(hn::Add(hn::ConcatEven(kTag, high, low), hn::ConcatOdd(kTag, high, low)), kTag,
                          &lines.rows[i]);
            }
        }
        // In pairs, so that the additions do not wait for each other.
        for (int64_t row = 0; row < m_rows; row += kRowsAtOnce)
            lines.total +=
                (double{lines.rows[row]} + lines.rows[row + 1]) + (double{lines.rows[row + 2]} + lines.rows[row + 3]);
    }

    /// Returns their total.
    [[nodiscard]] HWY_INLINE double commit(const Lines& lines, const LineSink& sink) const {
        for (int64_t row = 0; row < m_rows; ++row)
            sink.rows[row] += lines.rows[row];
        const Lanes<double> d;
        for (int64_t col = 0; col < m_cols; col += hn::MaxLanes(d))
            hn::StoreU(hn::Add(hn::LoadU(d, sink.columns + col), loadAs<double>(&lines.columns[col])), d,
                       sink.columns + col);
        return lines.total;
    }

    std::array<Lines, kLineSums> m_lines;
    alignas(64) std::array<T, kTileCols> m_columnPeak;
    int64_t m_rows;
    int64_t m_cols;
    double m_peak = 0;
    double m_absolute = 0;
    double m_signedSum = 0;
    double m_candidateSquared = 0;
};

/// Float is exact enough unless the values are tiny or huge; only then is the tile summed again in double.
template <bool kErrors>
bool sumTile(Tile reference, Tile candidate, Extent extent, const ErrorSink& sink, TileSums& sums) {
    if (const TilePass<float, kErrors> pass(reference, candidate, extent); pass.isFinite() && !pass.hasUnderflowed()) {
        pass.commit(sink, sums);
        return true;
    }
    const TilePass<double, kErrors> pass(reference, candidate, extent);
    if (pass.isFinite())
        pass.commit(sink, sums);
    return pass.isFinite();
}

bool sumValueTile(Tile values, Extent extent, const ErrorSink& sink, TileSums& sums) {
    return sumTile<false>(values, {}, extent, sink, sums);
}

bool sumErrorTile(Tile reference, Tile candidate, Extent extent, const ErrorSink& sink, TileSums& sums) {
    return sumTile<true>(reference, candidate, extent, sink, sums);
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {

HWY_EXPORT(sumValueTile);
HWY_EXPORT(sumErrorTile);

bool sumValues(Tile values, Extent extent, const LineSink& squares) {
    TileSums sums;
    return HWY_DYNAMIC_DISPATCH(sumValueTile)(values, extent, {.squaredError = squares}, sums);
}

bool sumErrors(Tile reference, Tile candidate, Extent extent, const ErrorSink& sink, TileSums& sums) {
    return HWY_DYNAMIC_DISPATCH(sumErrorTile)(reference, candidate, extent, sink, sums);
}

} // namespace ql
#endif
