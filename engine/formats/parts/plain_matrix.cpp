#include "engine/formats/parts/plain_matrix.h"

#include "engine/formats/parts/plain_values.h"
#include "engine/matrix/transposed.h"

#include <cstring>

namespace ql {
namespace {

/// Rows of adjacent elements, `pitch` elements apart.
class PlainMatrix final : public Matrix {
public:
    PlainMatrix(const StoredTensor& tensor, DType type, Extent extent, int64_t pitch)
        : m_tensor(tensor), m_type(type), m_extent(extent), m_pitch(pitch) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }

    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(rect));
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        convertToFloat(m_type, slab.view(windowOf(rect)), {rect.rows, rect.cols}, out);
    }

private:
    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        return ByteWindow::ofElements(m_tensor, m_pitch, rect);
    }

    const StoredTensor& m_tensor;
    DType m_type;
    Extent m_extent;
    int64_t m_pitch;
};

/// A PyTorch view with any strides. Elements are picked one by one, and then converted as rows.
class StridedMatrix final : public Matrix {
public:
    StridedMatrix(const StoredTensor& tensor, DType type, Extent extent)
        : m_tensor(tensor), m_type(type), m_extent(extent), m_elementBytes(describe(tensor.dtype).bytes) {}

    [[nodiscard]] Extent extent() const override { return m_extent; }
    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(windowOf(rect));
    }

    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        const ByteWindow window = windowOf(rect);
        const std::byte* bytes = slab.view(window).data;
        std::byte* picked =
            slab.derived<Buffer<std::byte>>(this).reserve(static_cast<size_t>(rect.area() * m_elementBytes));
        std::byte* next = picked;
        for (int64_t row = rect.row; row < rect.endRow(); ++row) {
            for (int64_t col = rect.col; col < rect.endCol(); ++col, next += m_elementBytes)
                std::memcpy(next, bytes + (offsetOf(row * m_extent.cols + col) * m_elementBytes - window.bytes.col),
                            static_cast<size_t>(m_elementBytes));
        }
        convertToFloat(m_type, {picked, rect.cols * m_elementBytes}, {rect.rows, rect.cols}, out);
    }

private:
    [[nodiscard]] int64_t offsetOf(int64_t index) const {
        int64_t offset = 0;
        for (size_t dim = m_tensor.shape.size(); dim-- > 0; index /= m_tensor.shape[dim])
            offset += index % m_tensor.shape[dim] * m_tensor.strides[dim];
        return offset;
    }

    /// From the first to the last element: leading indices that they share are fixed, and all later ones may be any.
    [[nodiscard]] ByteWindow windowOf(const Rect& rect) const {
        const int64_t first = rect.row * m_extent.cols + rect.col;
        const int64_t last = (rect.endRow() - 1) * m_extent.cols + rect.endCol() - 1;
        int64_t inner = m_extent.area();
        for (const int64_t size : m_tensor.shape) {
            inner /= size;
            if (first / inner != last / inner)
                break;
        }
        const int64_t begin = offsetOf(first / inner * inner);
        const int64_t end = offsetOf(last / inner * inner + inner - 1) + 1;
        return ByteWindow::ofElements(m_tensor, end, {0, begin, 1, end - begin});
    }

    const StoredTensor& m_tensor;
    DType m_type;
    Extent m_extent;
    int64_t m_elementBytes;
};

} // namespace

MatrixPtr plainMatrix(const StoredTensor& tensor, Extent extent, std::optional<DType> as) {
    const DType type = as.value_or(tensor.dtype);
    const Shape& strides = tensor.strides;
    if (strides.empty())
        return std::make_shared<PlainMatrix>(tensor, type, extent, extent.cols);
    if (tensor.shape == Shape{extent.rows, extent.cols} && strides[1] == 1 && strides[0] >= extent.cols)
        return std::make_shared<PlainMatrix>(tensor, type, extent, strides[0]);
    if (tensor.shape == Shape{extent.rows, extent.cols} && strides[0] == 1 && strides[1] >= extent.rows)
        return transposed(std::make_shared<PlainMatrix>(tensor, type, Extent{extent.cols, extent.rows}, strides[1]));
    return std::make_shared<StridedMatrix>(tensor, type, extent);
}

} // namespace ql
