#pragma once

#include "engine/containers/reader.h"
#include "engine/matrix/matrix.h"

namespace ql {

/// Reads a band of a matrix's rows, and decodes it piece by piece. It keeps its files and memory from band to band.
class BandReader {
public:
    /// `matrix` must outlive the calls to decode(). Throws Error or Cancelled.
    void load(const Matrix& matrix, const Rect& band, const std::stop_token& stop);
    /// `piece` lies within the band. The result lasts until the next call. Throws Error.
    Tile decode(const Rect& piece);

private:
    const Matrix* m_matrix = nullptr;
    Reader m_reader;
    Slab m_slab;
    std::vector<ByteWindow> m_windows;
    Buffer<float> m_values;
    Buffer<uint8_t> m_codes;
};

} // namespace ql
