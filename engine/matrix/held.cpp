#include "engine/matrix/held.h"

namespace ql {
namespace {

class Held final : public Matrix {
public:
    Held(std::vector<float> values, Extent extent) : m_values(std::move(values)), m_extent(extent) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }
    void appendWindows(const Rect& /*rect*/, std::vector<ByteWindow>& /*windows*/) const override {}
    void decode(const Rect& rect, Slab& /*slab*/, Tile out, CodeSink& /*codes*/) const override {
        for (int64_t row = 0; row < rect.rows; ++row)
            std::copy_n(m_values.begin() + (rect.row + row) * m_extent.cols + rect.col, rect.cols, out.row(row));
    }

private:
    std::vector<float> m_values;
    Extent m_extent;
};

} // namespace

MatrixPtr held(std::vector<float> values) {
    const Extent row{1, std::ssize(values)};
    return held(std::move(values), row);
}

MatrixPtr held(std::vector<float> values, Extent extent) {
    return std::make_shared<Held>(std::move(values), extent);
}

} // namespace ql
