#include "engine/matrix/gathered.h"

#include "engine/matrix/transposed.h"

namespace ql {
namespace {

class Gathered final : public Matrix {
public:
    Gathered(std::vector<MatrixPtr> sources, std::vector<RowRun> runs)
        : m_sources(std::move(sources)), m_runs(std::move(runs)) {
        for (const RowRun& run : m_runs)
            m_ends.push_back((m_ends.empty() ? 0 : m_ends.back()) + run.count);
    }

    [[nodiscard]] Extent extent() const override {
        return {m_ends.empty() ? 0 : m_ends.back(), m_sources.front()->extent().cols};
    }
    [[nodiscard]] Extent grain() const override { return m_sources.front()->grain(); }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        // Reading a few rows in vain is cheaper than reading row by row.
        constexpr int64_t kMaxGapRows = 16;
        forEachSpan(piecesOf(rect), kMaxGapRows, [&](const RowRun& span, std::span<const Piece> /*pieces*/) {
            m_sources[span.source]->appendWindows({span.first, rect.col, span.count, rect.cols}, windows);
        });
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        auto& plan = slab.derived<Plan>(this);
        if (plan.row != rect.row || plan.rows != rect.rows) {
            plan.row = rect.row;
            plan.rows = rect.rows;
            plan.pieces = piecesOf(rect);
        }
        forEachSpan(plan.pieces, 0, [&](const RowRun& span, std::span<const Piece> pieces) {
            const Rect from{span.first, rect.col, span.count, rect.cols};
            if (plan.pieces.size() == 1) {
                m_sources[span.source]->decode(from, slab, out, codes);
                return;
            }
            // Not in place, where the decoder's margin would spoil rows that are done.
            const int64_t stride = roundUp(rect.cols, kMaxLanes);
            const Tile scratch{plan.scratch.reserve(static_cast<size_t>(stride * roundUp(rect.rows, kMaxLanes))),
                               stride};
            m_sources[span.source]->decode(from, slab, scratch, codes);
            for (const Piece& piece : pieces) {
                for (int64_t row = 0; row < piece.from.count; ++row)
                    std::copy_n(scratch.row(piece.from.first - span.first + row), rect.cols, out.row(piece.to + row));
            }
        });
    }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        const RowRun from = piecesOf({row, col, 1, 1}).front().from;
        return m_sources[from.source]->coding(from.first, col, slab);
    }

private:
    struct Piece {
        RowRun from;
        int64_t to = 0; ///< within the rectangle
    };
    /// The tiles of a strip share it.
    struct Plan {
        int64_t row = -1;
        int64_t rows = 0;
        std::vector<Piece> pieces;
        Buffer<float> scratch;
    };

    /// In the order of the sources' rows.
    [[nodiscard]] std::vector<Piece> piecesOf(const Rect& rect) const {
        std::vector<Piece> pieces;
        auto index = static_cast<size_t>(std::ranges::upper_bound(m_ends, rect.row) - m_ends.begin());
        for (int64_t row = rect.row; row < rect.endRow(); row = m_ends[index++]) {
            const RowRun& run = m_runs[index];
            pieces.push_back({{run.source, run.first + run.count - (m_ends[index] - row),
                               std::min(m_ends[index], rect.endRow()) - row},
                              row - rect.row});
        }
        std::ranges::sort(pieces, {},
                          [](const Piece& piece) { return std::pair(piece.from.source, piece.from.first); });
        return pieces;
    }

    /// Calls `visit` for each range of a source's rows that has no gap above `maxGap`, with the pieces in it.
    template <class Visit>
    static void forEachSpan(std::span<const Piece> pieces, int64_t maxGap, const Visit& visit) {
        while (!pieces.empty()) {
            RowRun span = pieces.front().from;
            size_t count = 1;
            for (; count < pieces.size() && pieces[count].from.source == span.source &&
                   pieces[count].from.first <= span.first + span.count + maxGap;
                 ++count)
                span.count = pieces[count].from.first + pieces[count].from.count - span.first;
            visit(span, pieces.first(count));
            pieces = pieces.subspan(count);
        }
    }

    std::vector<MatrixPtr> m_sources;
    std::vector<RowRun> m_runs;
    std::vector<int64_t> m_ends; ///< the row after each run
};

MatrixPtr stacked(std::vector<MatrixPtr> matrices) {
    std::vector<RowRun> runs;
    for (const MatrixPtr& matrix : matrices)
        runs.push_back({runs.size(), 0, matrix->extent().rows});
    return gathered(std::move(matrices), runs);
}

} // namespace

MatrixPtr gathered(std::vector<MatrixPtr> sources, const std::vector<RowRun>& runs) {
    std::vector<RowRun> merged;
    for (const RowRun& run : runs) {
        if (!merged.empty() && merged.back().source == run.source &&
            merged.back().first + merged.back().count == run.first)
            merged.back().count += run.count;
        else if (run.count > 0)
            merged.push_back(run);
    }
    if (merged.size() == 1 && merged.front().count == sources[merged.front().source]->extent().rows)
        return sources[merged.front().source];
    return std::make_shared<Gathered>(std::move(sources), std::move(merged));
}

MatrixPtr eachTransposed(const MatrixPtr& matrix, int64_t count) {
    const int64_t rows = matrix->extent().rows / count;
    std::vector<MatrixPtr> matrices;
    for (int64_t i = 0; i < count; ++i)
        matrices.push_back(transposed(gathered({matrix}, {{0, i * rows, rows}})));
    return stacked(std::move(matrices));
}

MatrixPtr rowsJoined(const MatrixPtr& matrix, int64_t count) {
    if (count == matrix->extent().rows && matrix->extent().cols == 1)
        return transposed(matrix);
    std::vector<MatrixPtr> columns;
    for (int64_t i = 0; i < count; ++i) {
        std::vector<RowRun> runs;
        for (int64_t row = i; row < matrix->extent().rows; row += count)
            runs.push_back({0, row, 1});
        columns.push_back(transposed(gathered({matrix}, runs)));
    }
    return transposed(stacked(std::move(columns)));
}

} // namespace ql
