#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Passes every call on to another matrix. A wrapper overrides what it changes.
class Wrapper : public Matrix {
public:
    explicit Wrapper(MatrixPtr inner) : m_inner(std::move(inner)) {}

    [[nodiscard]] Extent extent() const override { return m_inner->extent(); }
    [[nodiscard]] Extent grain() const override { return m_inner->grain(); }
    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const override {
        m_inner->appendWindows(rect, windows);
    }
    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const override {
        m_inner->decode(rect, slab, out, codes);
    }
    [[nodiscard]] std::optional<Coding> coding(int64_t row, int64_t col, Slab& slab) const override {
        return m_inner->coding(row, col, slab);
    }

private:
    MatrixPtr m_inner;
};

} // namespace ql
