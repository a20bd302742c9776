#include "engine/matrix/mapped.h"

namespace ql {
namespace {

class Mapped final : public Matrix {
public:
    Mapped(MatrixPtr inner, float (*function)(float)) : m_inner(std::move(inner)), m_function(function) {}

    [[nodiscard]] Extent extent() const override { return m_inner->extent(); }
    [[nodiscard]] Extent grain() const override { return m_inner->grain(); }
    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        m_inner->appendWindows(rect, windows);
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        m_inner->decode(rect, slab, out, codes);
        for (int64_t row = 0; row < rect.rows; ++row)
            std::transform(out.row(row), out.row(row) + rect.cols, out.row(row), m_function);
    }

private:
    MatrixPtr m_inner;
    float (*m_function)(float);
};

} // namespace

MatrixPtr mapped(MatrixPtr matrix, float (*function)(float)) {
    return std::make_shared<Mapped>(std::move(matrix), function);
}

} // namespace ql
