#pragma once

#include "engine/matrix/matrix.h"

#include <cstring>

namespace ql {

/// Some bytes of a slab, addressed as in their tensor.
class PickedBytes {
public:
    PickedBytes(const ByteWindow& window, const Slab& slab) : m_window(window.bytes), m_rows(slab.view(window)) {}

    /// Item `col` of `row`, if the tensor is taken to consist of T.
    template <class T>
    [[nodiscard]] T at(int64_t row, int64_t col) const {
        T item{};
        std::memcpy(&item, m_rows.row(row - m_window.row) + (col * static_cast<int64_t>(sizeof item) - m_window.col),
                    sizeof item);
        return item;
    }

private:
    Rect m_window;
    ByteRows m_rows;
};

/// A matrix whose values are picked one by one out of a tensor: for scales and zero points in an order of their own.
/// `Layout` has `extent`, `windowOf(rect)` and `valueAt(bytes, row, col)`.
template <class Layout>
class Picked final : public Matrix {
public:
    explicit Picked(Layout layout) : m_layout(std::move(layout)) {}

    [[nodiscard]] Extent extent() const override { return m_layout.extent; }
    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        windows.push_back(m_layout.windowOf(rect));
    }
    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& /*codes*/) const override {
        const PickedBytes bytes(m_layout.windowOf(rect), slab);
        for (int64_t row = 0; row < rect.rows; ++row) {
            for (int64_t col = 0; col < rect.cols; ++col)
                out.row(row)[col] = m_layout.valueAt(bytes, rect.row + row, rect.col + col);
        }
    }

private:
    Layout m_layout;
};

template <class Layout>
MatrixPtr picked(Layout layout) {
    return std::make_shared<Picked<Layout>>(std::move(layout));
}

} // namespace ql
