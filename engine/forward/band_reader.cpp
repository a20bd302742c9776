#include "engine/forward/band_reader.h"

#include "engine/matrix/tiles.h"

namespace ql {

void BandReader::load(const Matrix& matrix, const Rect& band, const std::stop_token& stop) {
    m_matrix = &matrix;
    m_windows.clear();
    matrix.appendWindows(band, m_windows);
    m_reader.load(m_windows, m_slab, stop);
}

Tile BandReader::decode(const Rect& piece) {
    const int64_t stride = oddLinesFor(piece.cols);
    const Tile values{m_values.reserve(static_cast<size_t>(roundUp(piece.rows, kMaxLanes) * stride)), stride};
    uint8_t* unusedCodes = m_codes.reserve(kMaxTileRows * kTileCols);
    forEachTile(piece, kMaxTileRows, {}, [&](const Rect& tile) {
        CodeSink codes{unusedCodes};
        m_matrix->decode(tile, m_slab, {values.row(tile.row - piece.row) + (tile.col - piece.col), stride}, codes);
    });
    return values;
}

} // namespace ql
