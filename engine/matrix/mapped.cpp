#include "engine/matrix/mapped.h"

#include "engine/matrix/wrapper.h"

namespace ql {
namespace {

class Mapped final : public Wrapper {
public:
    Mapped(MatrixPtr inner, float (*function)(float)) : Wrapper(std::move(inner)), m_function(function) {}

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        Wrapper::decode(rect, slab, out, codes);
        for (int64_t row = 0; row < rect.rows; ++row)
            std::transform(out.row(row), out.row(row) + rect.cols, out.row(row), m_function);
    }
    [[nodiscard]] std::optional<Coding> coding(int64_t /*row*/, int64_t /*col*/, Slab& /*slab*/) const override {
        return std::nullopt;
    }

private:
    float (*m_function)(float);
};

} // namespace

MatrixPtr mapped(MatrixPtr matrix, float (*function)(float)) {
    return std::make_shared<Mapped>(std::move(matrix), function);
}

} // namespace ql
