#include "engine/matrix/arithmetic.h"

#include "engine/matrix/decoded_part.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/matrix/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

/// Works on whole groups of rows, which the margins of tiles allow.
void multiplyTiles(Tile left, Tile right, int64_t depth, float factor, Extent extent, Tile out) {
    constexpr int64_t kRows = 8;
    const Lanes<float> d;
    for (int64_t row = 0; row < extent.rows; row += kRows) {
        for (int64_t col = 0; col < extent.cols; col += hn::MaxLanes(d)) {
            std::array<Vector<float>, kRows> sums;
            QL_UNROLL for (auto& sum : sums) sum = hn::Zero(d);
            for (int64_t k = 0; k < depth; ++k) {
                const auto values = hn::LoadU(d, right.row(k) + col);
                QL_UNROLL for (int64_t i = 0; i < kRows; ++i) sums[i] =
                    hn::MulAdd(hn::Set(d, left.row(row + i)[k]), values, sums[i]);
            }
            QL_UNROLL for (int64_t i = 0; i < kRows; ++i)
                hn::StoreU(hn::Mul(sums[i], hn::Set(d, factor)), d, out.row(row + i) + col);
        }
    }
}

void addTile(Tile other, float factor, Extent extent, Tile out) {
    const Lanes<float> d;
    for (int64_t row = 0; row < extent.rows; ++row) {
        for (int64_t col = 0; col < extent.cols; col += hn::MaxLanes(d)) {
            float* values = out.row(row) + col;
            hn::StoreU(hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, other.row(row) + col), hn::LoadU(d, values)), d,
                       values);
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(multiplyTiles);
HWY_EXPORT(addTile);

/// Two matrices and a factor, and room to decode each.
class Binary : public Matrix {
public:
    Binary(MatrixPtr left, MatrixPtr right, float factor)
        : m_left(std::move(left)), m_right(std::move(right)), m_factor(factor) {}

    [[nodiscard]] Extent extent() const override { return {m_left->extent().rows, m_right->extent().cols}; }

protected:
    static Tile decoded(const MatrixPtr& side, const Rect& rect, Slab& slab) {
        return slab.derived<DecodedPart>(&side).of(*side, rect, slab);
    }

    MatrixPtr m_left;
    MatrixPtr m_right;
    float m_factor;
};

class Product final : public Binary {
public:
    using Binary::Binary;

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        m_left->appendWindows({rect.row, 0, rect.rows, depth()}, windows);
        m_right->appendWindows({0, rect.col, depth(), rect.cols}, windows);
    }
    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        HWY_DYNAMIC_DISPATCH(multiplyTiles)(decoded(m_left, {rect.row, 0, rect.rows, depth()}, slab),
                                            decoded(m_right, {0, rect.col, depth(), rect.cols}, slab), depth(),
                                            m_factor, {rect.rows, rect.cols}, out);
    }

private:
    [[nodiscard]] int64_t depth() const { return m_left->extent().cols; }
};

class Sum final : public Binary {
public:
    using Binary::Binary;

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        m_left->appendWindows(rect, windows);
        m_right->appendWindows(rect, windows);
    }
    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        CodeSink unwanted = codes;
        m_left->decode(rect, slab, out, unwanted);
        HWY_DYNAMIC_DISPATCH(addTile)(decoded(m_right, rect, slab), m_factor, {rect.rows, rect.cols}, out);
    }
};

} // namespace

MatrixPtr product(MatrixPtr left, MatrixPtr right, float factor) {
    return std::make_shared<Product>(std::move(left), std::move(right), factor);
}

MatrixPtr plus(MatrixPtr matrix, MatrixPtr other, float factor) {
    return std::make_shared<Sum>(std::move(matrix), std::move(other), factor);
}

} // namespace ql
#endif
