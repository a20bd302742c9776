#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Memory for a decoded rectangle that a decoder needs on the side, such as its scales. Keep it in Slab::derived(), and
/// use it for one matrix only.
class DecodedPart {
public:
    /// Decodes `rect`, unless it did so last time.
    Tile of(const Matrix& matrix, const Rect& rect, Slab& slab) {
        if (rect == m_rect)
            return m_values;
        const int64_t stride = roundUp(rect.cols, kMaxLanes);
        const auto size = static_cast<size_t>(stride * roundUp(rect.rows, kMaxLanes));
        m_values = {m_valueMemory.reserve(size), stride};
        CodeSink sink{m_codes.reserve(size)};
        m_rect = {};
        matrix.decode(rect, slab, m_values, sink);
        m_rect = rect;
        m_hasCodes = sink.next != m_codes.data();
        return m_values;
    }
    /// Those of the last rectangle; null if the matrix has none.
    [[nodiscard]] const uint8_t* codes() const { return m_hasCodes ? m_codes.data() : nullptr; }

private:
    Rect m_rect;
    Tile m_values;
    bool m_hasCodes = false;
    Buffer<float> m_valueMemory;
    Buffer<uint8_t> m_codes;
};

} // namespace ql
