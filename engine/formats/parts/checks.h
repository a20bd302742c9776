#pragma once

#include "engine/containers/stored_tensor.h"

// What decoders take for granted is checked once, with these. Each throws the tensor's Error.
namespace ql {

/// Of one of these types, not empty and row-major, so that its bytes can be addressed.
const StoredTensor& ofType(const StoredTensor& tensor, std::initializer_list<DType> types);
const StoredTensor& ofShape(const StoredTensor& tensor, const Shape& shape);
/// Floating-point, and not empty.
const StoredTensor& ofFloats(const StoredTensor& tensor);
/// The same, with `count` elements in any shape.
const StoredTensor& ofFloats(const StoredTensor& tensor, int64_t count);

/// The rows of a matrix, or of a bank of them one below the other, and its last dimension.
Extent stackedExtent(const StoredTensor& tensor);
/// `shape` with another last dimension.
Shape withColumns(Shape shape, int64_t cols);

} // namespace ql
