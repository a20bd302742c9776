#include "engine/formats/parts/rotation.h"

#include "engine/matrix/block_matrix.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/formats/parts/rotation.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

constexpr int64_t kLanes = hn::MaxLanes(Lanes<float>());

/// Loads x[i ^ mask] in place of x[i], whether that lies in the same vector or in another.
class Partner {
public:
    explicit Partner(int64_t mask)
        : m_lanes(
              hn::Xor(hn::Iota(Lanes<int32_t>(), 0), hn::Set(Lanes<int32_t>(), static_cast<int32_t>(mask % kLanes)))),
          m_offset(mask - mask % kLanes) {}

    HWY_INLINE Vector<float> operator()(const float* row, int64_t col) const {
        return pickLanes(row + (col ^ m_offset), m_lanes);
    }

private:
    Vector<int32_t> m_lanes;
    int64_t m_offset;
};

/// One Kronecker factor, which mixes values that are `stride` apart, times `factor`.
void mixPairs(Tile in, Tile out, Extent extent, int64_t stride, float factor) {
    const Lanes<float> d;
    const Lanes<int32_t> dIndex;
    const Partner other(stride);
    const auto bit = hn::Set(dIndex, static_cast<int32_t>(stride));
    for (int64_t col = 0; col < extent.cols; col += kLanes) {
        const auto isSecond = hn::RebindMask(d, hn::TestBit(hn::Iota(dIndex, static_cast<int32_t>(col)), bit));
        const auto sign = hn::IfThenElseZero(isSecond, hn::SignBit(d));
        for (int64_t row = 0; row < extent.rows; ++row) {
            const auto sum = hn::Add(other(in.row(row), col), hn::Xor(hn::LoadU(d, in.row(row) + col), sign));
            hn::StoreU(hn::Mul(sum, hn::Set(d, factor)), d, out.row(row) + col);
        }
    }
}

void mixQuads(Tile in, Tile out, Extent extent, int64_t stride, float factor) {
    const Lanes<float> d;
    const Partner first(stride);
    const Partner second(2 * stride);
    const Partner opposite(3 * stride);
    for (int64_t row = 0; row < extent.rows; ++row) {
        const float* x = in.row(row);
        float* mixed = out.row(row);
        for (int64_t col = 0; col < extent.cols; col += kLanes) {
            const auto sum =
                hn::Add(hn::Add(hn::LoadU(d, x + col), first(x, col)), hn::Sub(second(x, col), opposite(x, col)));
            hn::StoreU(hn::Mul(sum, hn::Set(d, factor)), d, mixed + col);
        }
    }
}

/// A few rows at a time go back and forth between the tile and `scratch`, so that they stay in the cache.
void rotateRows(Tile tile, Extent extent, int64_t run, int radix, float factor, Tile scratch, int64_t scratchRows) {
    for (int64_t row = 0; row < extent.rows; row += scratchRows) {
        const Extent part{std::min(scratchRows, extent.rows - row), extent.cols};
        Tile from{tile.row(row), tile.stride};
        Tile to = scratch;
        for (int64_t stride = 1; stride < run; stride *= radix, std::swap(from, to))
            (radix == 2 ? mixPairs : mixQuads)(from, to, part, stride, stride == 1 ? factor : 1);
        for (int64_t i = 0; from.data == scratch.data && i < part.rows; ++i)
            std::copy_n(from.row(i), part.cols, to.row(i));
    }
}

void rotateColumns(Tile tile, Extent extent, int64_t run) {
    const Lanes<float> d;
    for (int64_t stride = 1; stride < run; stride *= 2) {
        for (int64_t row = 0; row < extent.rows; ++row) {
            float* upper = tile.row(row);
            float* lower = tile.row(row | stride);
            for (int64_t col = 0; upper != lower && col < extent.cols; col += kLanes) {
                const auto a = hn::LoadU(d, upper + col);
                const auto b = hn::LoadU(d, lower + col);
                hn::StoreU(hn::Add(a, b), d, upper + col);
                hn::StoreU(hn::Sub(a, b), d, lower + col);
            }
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(rotateRows);
HWY_EXPORT(rotateColumns);

class Rotated final : public BlockMatrix {
public:
    Rotated(MatrixPtr inner, Extent runs, int radix) : m_inner(std::move(inner)), m_runs(runs), m_radix(radix) {}

    [[nodiscard]] Extent extent() const override { return m_inner->extent(); }
    [[nodiscard]] Extent grain() const override { return m_runs; }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        Coding found = m_inner->coding(row, col, slab).value_or(Coding());
        found.isRotated = true;
        return found;
    }

private:
    void appendBlockWindows(const Rect& blocks, std::vector<ByteWindow>& windows) const override {
        m_inner->appendWindows(blocks, windows);
    }

    void decodeBlocks(const Rect& blocks, Slab& slab, Tile out, CodeSink& codes) const override {
        constexpr int64_t kScratchRows = 8;
        m_inner->decode(blocks, slab, out, codes);
        const Extent size{blocks.rows, blocks.cols};
        const int64_t stride = roundUp(size.cols, kMaxLanes);
        const Tile scratch{slab.derived<Buffer<float>>(this).reserve(static_cast<size_t>(kScratchRows * stride)),
                           stride};
        const auto factor = static_cast<float>(1 / std::sqrt(static_cast<double>(m_runs.area())));
        HWY_DYNAMIC_DISPATCH(rotateRows)(out, size, m_runs.cols, m_radix, factor, scratch, kScratchRows);
        HWY_DYNAMIC_DISPATCH(rotateColumns)(out, size, m_runs.rows);
    }

    MatrixPtr m_inner;
    Extent m_runs;
    int m_radix;
};

} // namespace

MatrixPtr hadamardRotated(MatrixPtr matrix, Extent runs) {
    return std::make_shared<Rotated>(std::move(matrix), runs, 2);
}

MatrixPtr convRotated(MatrixPtr matrix, int64_t run) {
    return std::make_shared<Rotated>(std::move(matrix), Extent{1, run}, 4);
}

} // namespace ql
#endif
