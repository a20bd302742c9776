#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Serves any rectangle of a layout that can only be decoded in whole blocks of its grain(). The last block of a row or
/// column may be short.
class BlockMatrix : public Matrix {
public:
    void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const final;
    void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const final;

protected:
    /// The blocks that `rect` touches.
    [[nodiscard]] Rect blocksAround(const Rect& rect) const;

    virtual void appendBlockWindows(const Rect& blocks, std::vector<ByteWindow>& windows) const = 0;
    /// Codes must be written row by row.
    virtual void decodeBlocks(const Rect& blocks, Slab& slab, Tile out, CodeSink& codes) const = 0;
};

} // namespace ql
