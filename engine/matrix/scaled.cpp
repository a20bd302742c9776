#include "engine/matrix/scaled.h"

#include "engine/matrix/decoded_part.h"
#include "engine/matrix/wrapper.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/matrix/scaled.cpp"
#include <hwy/foreach_target.h>

#include "engine/core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ql::HWY_NAMESPACE {

/// `factors` has one for each column, or else one for each `share` rows, the first of them `skipped` rows short.
void scaleTile(Tile tile, Extent extent, const float* factors, int64_t share, int64_t skipped, bool divides) {
    const Lanes<float> d;
    for (int64_t row = 0; row < extent.rows; ++row) {
        float* values = tile.row(row);
        const auto ofRow = hn::Set(d, *factors);
        for (int64_t col = 0; col < extent.cols; col += hn::MaxLanes(d)) {
            const auto value = hn::LoadU(d, values + col);
            const auto factor = share == 0 ? hn::LoadU(d, factors + col) : ofRow;
            hn::StoreU(divides ? hn::Div(value, factor) : hn::Mul(value, factor), d, values + col);
        }
        if (++skipped == share) {
            skipped = 0;
            ++factors;
        }
    }
}

} // namespace ql::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ql {
namespace {

HWY_EXPORT(scaleTile);

enum class Along : uint8_t { Rows, Columns };

class Scaled final : public Wrapper {
public:
    Scaled(MatrixPtr inner, MatrixPtr factors, Along along, bool divides)
        : Wrapper(std::move(inner)), m_factors(std::move(factors)),
          m_share(along == Along::Rows ? Wrapper::extent().rows / m_factors->extent().cols : 0), m_divides(divides) {}

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        Wrapper::appendWindows(rect, windows);
        m_factors->appendWindows(factorsOf(rect), windows);
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        Wrapper::decode(rect, slab, out, codes);
        const int64_t skipped = m_share > 0 ? rect.row % m_share : 0;
        HWY_DYNAMIC_DISPATCH(scaleTile)(out, {rect.rows, rect.cols}, read(rect, slab), m_share, skipped, m_divides);
    }

    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        std::optional<Coding> found = Wrapper::coding(row, col, slab);
        if (found && !found->isRotated) {
            const float factor = *read({row, col, 1, 1}, slab);
            for (float* term : {&found->scale, &found->offset})
                *term = m_divides ? *term / factor : *term * factor;
        }
        return found;
    }

private:
    [[nodiscard]] Rect factorsOf(const Rect& rect) const {
        return m_share == 0 ? Rect{0, rect.col, 1, rect.cols} : rect.transposed().inBlocksOf({extent().cols, m_share});
    }
    const float* read(const Rect& rect, Slab& slab) const {
        return slab.derived<DecodedPart>(this).of(*m_factors, factorsOf(rect), slab).data;
    }

    MatrixPtr m_factors;
    int64_t m_share; ///< rows to a factor; 0 if the factors are the columns'
    bool m_divides;
};

} // namespace

MatrixPtr rowsTimes(MatrixPtr matrix, MatrixPtr factors) {
    return std::make_shared<Scaled>(std::move(matrix), std::move(factors), Along::Rows, false);
}
MatrixPtr rowsOver(MatrixPtr matrix, MatrixPtr factors) {
    return std::make_shared<Scaled>(std::move(matrix), std::move(factors), Along::Rows, true);
}
MatrixPtr columnsTimes(MatrixPtr matrix, MatrixPtr factors) {
    return std::make_shared<Scaled>(std::move(matrix), std::move(factors), Along::Columns, false);
}
MatrixPtr columnsOver(MatrixPtr matrix, MatrixPtr factors) {
    return std::make_shared<Scaled>(std::move(matrix), std::move(factors), Along::Columns, true);
}

} // namespace ql
#endif
