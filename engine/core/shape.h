#pragma once

#include "engine/core/rect.h"

#include <string>
#include <vector>

namespace ql {

/// Dimensions in PyTorch's order. Empty for a scalar.
using Shape = std::vector<int64_t>;

constexpr int64_t kMaxElements = int64_t{1} << 44;
constexpr size_t kMaxRank = 16;

/// No size is negative, and neither the rank nor any product of sizes is past its limit.
bool isWithinLimits(const Shape& shape);

int64_t elementCount(const Shape& shape);
/// "4096x1024", or "scalar".
std::string shapeText(const Shape& shape);
/// `shape` without its dimensions of 1.
Shape squeezed(const Shape& shape);

/// The rows and columns in which a row-major tensor is analysed and drawn. Equal for shapes that are equal once
/// squeezed.
Extent matrixExtent(const Shape& shape);

} // namespace ql
