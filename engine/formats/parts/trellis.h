#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Tiles of 16 x 16 values, each a circular string of bits. A value is a hash of a 16-bit window of that string, and
/// the window goes round it in 256 steps.
struct Trellis {
    static constexpr int64_t kSide = 16;
    static constexpr uint32_t kMcgMultiplier = 0xCBAC1FED;
    static constexpr uint32_t kMul1Multiplier = 0x83DCD12D;
    enum class Codebook : uint8_t { ThreeInstructions, Mcg, Mul1 };

    const StoredTensor* tensor = nullptr;
    Extent extent;     ///< outputs and inputs
    int64_t words = 0; ///< of a tile: 8 for each bit of a weight, and at most 64
    Codebook codebook = Codebook::Mcg;
    bool roundsToHalf = false;
    /// Tiles that share their inputs are adjacent, and not those that share their outputs.
    bool isInputMajor = false;
    /// The string starts at the top of the first word, and not of the last.
    bool startsAtFirstWord = false;
    /// Which step of the string holds a tile's value. Of any 4, 8 or 16 aligned columns, the last has the highest step,
    /// and the lowest is fewer than 4 steps a column before that.
    int (*stepOf)(int row, int col) = nullptr;

    /// Makes the decoder of the values, before any rotation and scale.
    MatrixPtr operator()() const;
};

} // namespace ql
