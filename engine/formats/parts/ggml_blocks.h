#pragma once

#include "engine/containers/block_types.h"
#include "engine/formats/scheme.h"
#include "engine/matrix/matrix.h"

#include <array>

namespace ql {

/// Weights of one ggml block that share a scale are at least this many.
constexpr int kGgmlGroup = 16;

/// The levels of the IQ4 types.
constexpr std::array<int8_t, 16> kGgmlNonLinear{-127, -104, -83, -65, -49, -35, -22, -10,
                                                1,    13,   25,  38,  53,  69,  89,  113};

/// Whole blocks to decode.
struct BlockRows {
    ByteRows in;
    int64_t rows = 0;
    int64_t blocksPerRow = 0;
    Tile out;
    /// Gets the codes row by row, if the type has any.
    uint8_t* codes = nullptr;
    /// Unless null, gets one Coding per kGgmlGroup weights.
    Coding* codings = nullptr;
};

struct BlockCodec {
    Scheme scheme;
    void (*decode)(const BlockRows& blocks) = nullptr;
};

/// The decoder is that of the instruction set in use.
BlockCodec codecOf(const BlockType& type);

} // namespace ql
