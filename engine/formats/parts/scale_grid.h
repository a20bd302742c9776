#pragma once

#include "engine/formats/parts/code_rows.h"
#include "engine/formats/parts/groups.h"
#include "engine/formats/weight.h"

namespace ql {

/// How a row-major tensor of scales covers a weight: as a whole, by rows, in groups along rows, or in blocks.
struct ScaleGrid {
    Extent extent; ///< of the weight, as it is decoded
    Extent cells;  ///< of the scales
    Extent block;
    int64_t bankRows = 0;

    /// `shape` is that of a matrix, a bank or a convolution. Throws Error if the scales do not fit it.
    ScaleGrid(const Shape& shape, const StoredTensor& scales, const GroupSizes& sizes);

    /// As in Scheme; nothing for a block of several rows.
    [[nodiscard]] std::optional<int64_t> groupSize() const;
    /// "tensor", "channel", "g128" or "block128x128".
    [[nodiscard]] std::string text() const;
    [[nodiscard]] ScaledCodes scaling(CodeRows codes, const StoredTensor& scales) const;
};

/// Describes a weight of one FP8 or signed integer in each byte, in the shape of the original.
ScaledCodes describeScaledBytes(const StoredTensor& codes, const StoredTensor& scales, const GroupSizes& sizes,
                                Weight& weight);

} // namespace ql
