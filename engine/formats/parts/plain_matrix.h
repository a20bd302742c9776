#pragma once

#include "engine/matrix/matrix.h"

namespace ql {

/// A tensor's values, cut into rows. With `as`, its bytes are read as that type of the same width.
MatrixPtr plainMatrix(const StoredTensor& tensor, Extent extent, std::optional<DType> as = std::nullopt);

/// All its values as one row.
inline MatrixPtr plainRow(const StoredTensor& tensor) {
    return plainMatrix(tensor, {1, elementCount(tensor.shape)});
}

} // namespace ql
