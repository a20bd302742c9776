#include "engine/forward/band_reader.h"

#include "engine/matrix/tiles.h"
#include "engine/matrix/transposed.h"

namespace ql {

void BandReader::load(const MatrixPtr& weight, const Rect& band, const std::stop_token& stop) {
    m_weight = weight;
    m_transposed = transposed(weight);
    m_windows.clear();
    weight->appendWindows(band, m_windows);
    m_reader.load(m_windows, m_slab, stop);
}

Factor BandReader::decodeTransposed(const Rect& piece) {
    const int64_t stride = oddLinesFor(piece.rows);
    const Tile values{m_values.reserve(static_cast<size_t>(roundUp(piece.cols, kMaxLanes) * stride)), stride};
    uint8_t* unusedCodes = m_codes.reserve(kMaxTileRows * kTileCols);
    forEachTile(piece, kMaxTileRows, {}, [&](const Rect& tile) {
        CodeSink codes{unusedCodes};
        const Tile out{values.row(tile.col - piece.col) + (tile.row - piece.row), stride};
        m_transposed->decode(tile.transposed(), m_slab, out, codes);
    });
    return {values.data, stride};
}

void BandReader::decode(const Rect& piece, Tile out) {
    uint8_t* unusedCodes = m_codes.reserve(kMaxTileRows * kTileCols);
    forEachTile(piece, kMaxTileRows, {}, [&](const Rect& tile) {
        CodeSink codes{unusedCodes};
        m_weight->decode(tile, m_slab, {out.row(tile.row - piece.row) + (tile.col - piece.col), out.stride}, codes);
    });
}

} // namespace ql
