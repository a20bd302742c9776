#include "engine/matrix/block_matrix.h"

#include "engine/matrix/decoded_part.h"

#include <map>

namespace ql {

Rect BlockMatrix::blocksAround(const Rect& rect) const {
    const Extent block = grain();
    const Rect blocks = rect.inBlocksOf(block);
    return Rect{blocks.row * block.rows, blocks.col * block.cols, blocks.rows * block.rows, blocks.cols * block.cols}
        .clippedTo(Rect::covering(extent()));
}

void BlockMatrix::appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const {
    appendBlockWindows(blocksAround(rect), windows);
}

void BlockMatrix::decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const {
    const Rect blocks = blocksAround(rect);
    if (blocks == rect) {
        decodeBlocks(rect, slab, out, codes);
        return;
    }
    // Blocks that are higher than a tile are kept, by their column, for the strips below.
    DecodedPart& part = slab.derived<std::map<int64_t, DecodedPart>>(this)[blocks.rows > rect.rows ? blocks.col : 0];
    const Tile whole = part.of(*this, blocks, slab);
    const int64_t left = rect.col - blocks.col;
    for (int64_t row = 0, from = rect.row - blocks.row; row < rect.rows; ++row, ++from) {
        std::copy_n(whole.row(from) + left, rect.cols, out.row(row));
        if (part.codes() != nullptr)
            codes.next = std::copy_n(part.codes() + from * blocks.cols + left, rect.cols, codes.next);
    }
}

} // namespace ql
