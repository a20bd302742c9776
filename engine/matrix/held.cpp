#include "engine/matrix/held.h"

namespace ql {
namespace {

class Held final : public Matrix {
public:
    explicit Held(std::vector<float> values) : m_values(std::move(values)) {}

    [[nodiscard]] Extent extent() const override { return {1, std::ssize(m_values)}; }
    void appendWindows(const Rect& /*rect*/, std::vector<ByteWindow>& /*windows*/) const override {}
    void decode(const Rect& rect, Slab& /*slab*/, Tile out, CodeSink& /*codes*/) const override {
        std::copy_n(m_values.begin() + rect.col, rect.cols, out.data);
    }

private:
    std::vector<float> m_values;
};

} // namespace

MatrixPtr held(std::vector<float> values) {
    return std::make_shared<Held>(std::move(values));
}

} // namespace ql
