#pragma once

#include "engine/containers/reader.h"
#include "engine/forward/product.h"

namespace ql {

/// Reads a band of a weight's rows, and decodes it piece by piece. It keeps its files and memory from band to band.
class BandReader {
public:
    /// Throws Error or Cancelled.
    void load(const MatrixPtr& weight, const Rect& band, const std::stop_token& stop);
    /// The transpose of `piece`, which lies within the band: oneDNN multiplies by that without copying it first. The
    /// result lasts until the next call. Throws Error.
    Factor decodeTransposed(const Rect& piece);

    /// Decodes `piece` as it is, into `out`, which has a Tile's margin. Throws Error.
    void decode(const Rect& piece, Tile out);

private:
    MatrixPtr m_weight;
    MatrixPtr m_transposed;
    Reader m_reader;
    Slab m_slab;
    std::vector<ByteWindow> m_windows;
    Buffer<float> m_values;
    Buffer<uint8_t> m_codes;
};

} // namespace ql
