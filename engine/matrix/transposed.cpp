#include "engine/matrix/transposed.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/matrix/transposed.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

/// Each round of separating even from odd lanes moves one bit of the column index into the row index.
void transposeLanes(Tile in, Extent inExtent, Tile out) {
    const Lanes<float> d;
    constexpr int64_t kLanes = hn::MaxLanes(d);
    for (int64_t row = 0; row < inExtent.rows; row += kLanes) {
        for (int64_t col = 0; col < inExtent.cols; col += kLanes) {
            std::array<Vector<float>, kLanes> block;
            QL_UNROLL for (int64_t i = 0; i < kLanes; ++i) block[i] = hn::LoadU(d, in.row(row + i) + col);
            QL_UNROLL for (int64_t round = 1; round < kLanes; round *= 2) {
                std::array<Vector<float>, kLanes> next;
                QL_UNROLL for (int64_t i = 0; i < kLanes / 2; ++i) {
                    next[i] = hn::ConcatEven(d, block[2 * i + 1], block[2 * i]);
                    next[i + kLanes / 2] = hn::ConcatOdd(d, block[2 * i + 1], block[2 * i]);
                }
                QL_UNROLL for (int64_t i = 0; i < kLanes; ++i) block[i] = next[i];
            }
            QL_UNROLL for (int64_t i = 0; i < kLanes; ++i) hn::StoreU(block[i], d, out.row(col + i) + row);
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(transposeLanes);

class Transposed final : public Matrix {
public:
    explicit Transposed(MatrixPtr inner) : m_inner(std::move(inner)) {}

    [[nodiscard]] const MatrixPtr& inner() const { return m_inner; }
    [[nodiscard]] Extent extent() const override { return {m_inner->extent().cols, m_inner->extent().rows}; }
    [[nodiscard]] Extent grain() const override { return {m_inner->grain().cols, m_inner->grain().rows}; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        m_inner->appendWindows(rect.transposed(), windows);
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        const int64_t stride = roundUp(rect.rows, kMaxLanes);
        const auto size = static_cast<size_t>(stride * roundUp(rect.cols, kMaxLanes));
        const Tile stored{slab.derived<Buffer<float>>(this).reserve(size), stride};
        m_inner->decode(rect.transposed(), slab, stored, codes);
        transposeTile(stored, {rect.cols, rect.rows}, out);
    }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        return m_inner->coding(col, row, slab); // NOLINT(readability-suspicious-call-argument)
    }

private:
    MatrixPtr m_inner;
};

} // namespace

void transposeTile(Tile in, Extent inExtent, Tile out) {
    HWY_DYNAMIC_DISPATCH(transposeLanes)(in, inExtent, out);
}

MatrixPtr transposed(MatrixPtr matrix) {
    if (const auto* already = dynamic_cast<const Transposed*>(matrix.get()))
        return already->inner();
    return std::make_shared<Transposed>(std::move(matrix));
}

} // namespace ql
#endif
