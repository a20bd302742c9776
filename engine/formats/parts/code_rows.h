#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// Where the codes of a stream lie in its little-endian bytes.
struct Packing {
    enum class Order : uint8_t {
        LowFirst,    ///< end to end from the least significant bit
        HighFirst,   ///< 4 bits: the even code is the high nibble
        Interleaved, ///< 4 bits: a word holds the even codes of eight, then the odd ones
        WithinWords, ///< as many as fit a 32-bit word; its top bits are unused
    };

    int bits = 8;
    Order order = Order::LowFirst;

    [[nodiscard]] constexpr int64_t firstBitOf(int64_t index) const {
        switch (order) {
        case Order::HighFirst: return (index ^ 1) * bits;
        case Order::Interleaved: return index / 8 * 32 + index % 2 * 16 + index % 8 / 2 * bits;
        case Order::WithinWords: return index / (32 / bits) * 32 + index % (32 / bits) * bits;
        default: return index * bits;
        }
    }
    [[nodiscard]] constexpr int64_t wordsOf(int64_t count) const {
        return order == Order::WithinWords ? ceilDiv(count, 32 / bits) : ceilDiv(count * bits, 32);
    }
};

/// A matrix of codes that is stored row by row, and what a code stands for before it is scaled: its level.
struct CodeRows {
    const StoredTensor* tensor = nullptr;
    Extent extent;
    Packing packing;

    /// For integers: the level of the lowest code.
    int lowest = 0;
    /// Such codes are counted from the lowest level up, as all others are.
    bool isTwosComplement = false;
    /// For 8-bit floats.
    std::optional<DType> floatType;
    /// For 4-bit codes that are looked up: one row of 16 levels.
    MatrixPtr table;

    static CodeRows ofSigned(const StoredTensor& tensor, Extent extent, int bits) {
        return {&tensor, extent, {bits}, -(1 << (bits - 1)), true};
    }
    static CodeRows ofFloat8(const StoredTensor& tensor, Extent extent, DType type) {
        return {.tensor = &tensor, .extent = extent, .floatType = type};
    }
    static CodeRows ofFloat4(const StoredTensor& tensor, Extent extent,
                             Packing::Order order = Packing::Order::LowFirst);
};

/// value = (level - zero) * scale + offset, where each block of weights has one cell in the three matrices.
/// Any of them may be null.
struct ScaledCodes {
    CodeRows codes;
    Extent block{1, 1};
    MatrixPtr scales;
    MatrixPtr zeros;
    MatrixPtr offsets;
    /// The rows of each expert of a bank, whose blocks start afresh; 0 for one matrix.
    int64_t bankRows = 0;
    /// Optional: the column of cells that each column of weights belongs to, as I32.
    const StoredTensor* groupIndex = nullptr;
    /// The result is rounded to a whole number from -127 to 127.
    bool roundsToInt8 = false;

    /// Makes the decoder. Shapes must have been checked.
    MatrixPtr operator()() const;
};

} // namespace ql
