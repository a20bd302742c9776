#pragma once

#include "engine/matrix/matrix.h"

// Fields of 1 to 8 bits, packed into little-endian 32-bit words, least significant first. A field may straddle two
// words.
namespace ql {

/// The words that hold fields `first` to `first + count - 1`.
struct WordRange {
    int64_t firstWord = 0;
    int64_t words = 0;
    int firstBit = 0; ///< of the first field, within the first word

    static constexpr WordRange ofFields(int64_t first, int64_t count, int bits) {
        const int64_t word = first * bits / 32;
        return {word, ceilDiv((first + count) * bits, 32) - word, static_cast<int>(first * bits % 32)};
    }
};

/// Unpacks `count` consecutive fields, which start `firstBit` bits into `stream`, and adds `offset` to each.
/// Returns how many were all ones.
int unpackFields(const std::byte* stream, int firstBit, int bits, int64_t count, float offset, float* out);

/// Codes whose streams run down the columns of a matrix of words, and the scale and zero point of each.
struct ColumnStreams {
    ByteRows words;
    int firstBit = 0;
    int bits = 0;
    const int32_t* groupOfRow = nullptr;
    Tile scales; ///< a row per group
    Tile zeros;
};

/// Writes scale * (code - zero) for `extent.rows` codes of each of `extent.cols` streams.
void decodeColumnStreams(const ColumnStreams& streams, Extent extent, Tile out, CodeSink& codes);

} // namespace ql
