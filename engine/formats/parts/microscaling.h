#pragma once

#include "engine/formats/parts/code_rows.h"
#include "engine/formats/weight.h"

namespace ql {

/// Small floats in short blocks that have a byte for a scale.
struct Microscaling {
    std::string_view name;
    int bits = 0;
    int64_t block = 0;
    DType scaleType = DType::F8E8M0;

    /// Sets the weight's scheme and shape. The codes may be typed as bytes or words, and may be a bank.
    /// The result has no scales yet.
    [[nodiscard]] ScaledCodes describe(const StoredTensor& codes, const Shape& shape, Weight& weight) const;
    /// The usual scales: row by row, typed as what they are or as U8.
    [[nodiscard]] MatrixPtr rowMajorScales(const StoredTensor& scales, const Weight& weight) const;
    /// Both of these, for a layer with no further scale.
    void decode(const StoredTensor& codes, const StoredTensor& scales, Weight& weight) const;

    /// Of the weights in `codes`.
    [[nodiscard]] Shape shapeOf(const StoredTensor& codes) const;
};

constexpr Microscaling kMxfp4{"MXFP4", 4, 32};
constexpr Microscaling kMxfp8{"MXFP8", 8, 32};
constexpr Microscaling kNvfp4{"NVFP4", 4, 16, DType::F8E4M3};

} // namespace ql
