#include "engine/matrix/patch.h"

#include "engine/containers/reader.h"
#include "engine/matrix/decoded_part.h"

namespace ql {

Patch::Patch(MatrixPtr matrix, const Rect& wanted, const std::stop_token& stop)
    : m_matrix(std::move(matrix)), m_rect(wanted.clippedTo(Rect::covering(m_matrix->extent()))) {
    if (m_rect.area() == 0)
        return;
    std::vector<ByteWindow> windows;
    m_matrix->appendWindows(m_rect, windows);
    Reader().load(windows, m_slab, stop);
    DecodedPart part;
    const Tile tile = part.of(*m_matrix, m_rect, m_slab);
    m_values.reserve(static_cast<size_t>(m_rect.area()));
    for (int64_t row = 0; row < m_rect.rows; ++row)
        m_values.insert(m_values.end(), tile.row(row), tile.row(row) + m_rect.cols);
}

} // namespace ql
