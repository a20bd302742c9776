#include "engine/core/text.h"
#include "engine/formats/format.h"
#include "engine/formats/parts/plain_values.h"

namespace ql {
namespace {

class PlainMatrix final : public Matrix {
public:
    explicit PlainMatrix(const StoredTensor& tensor) : m_tensor(tensor), m_extent(matrixExtent(tensor.shape)) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(rect));
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        convertToFloat(m_tensor.dtype, slab.view(windowOf(rect)), {rect.rows, rect.cols}, out);
    }

private:
    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        return ByteWindow::ofElements(m_tensor, m_extent.cols, rect);
    }

    const StoredTensor& m_tensor;
    Extent m_extent;
};

} // namespace

void claimPlain(Claims& claims) {
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        if (!claims.isFree(tensor))
            continue;
        claims.add(tensor.name, {&tensor}, [&](Weight& weight) {
            weight.shape = tensor.shape;
            weight.scheme.family = lowerCase(describe(tensor.dtype).name);
            weight.scheme.bits = 8 * describe(tensor.dtype).bytes;
            weight.open = [](const Weight& self) { return std::make_shared<PlainMatrix>(*self.parts.front()); };
        });
    }
}

} // namespace ql
