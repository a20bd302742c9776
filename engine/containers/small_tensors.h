#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/core/json.h"

// Tensors that describe a layer, and so are read while a model opens. These throw the tensor's Error.
namespace ql {

/// A tensor of bytes that spell JSON.
Json readJson(const StoredTensor& tensor);
/// A tensor of any integer type, read as unsigned.
std::vector<int64_t> readIntegers(const StoredTensor& tensor);

} // namespace ql
