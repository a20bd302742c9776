#include "engine/core/shape.h"

#include "engine/core/text.h"

#include <functional>
#include <numeric>

namespace ql {

bool isWithinLimits(const Shape& shape) {
    int64_t volume = 1;
    for (const int64_t size : shape) {
        if (size < 0 || size > kMaxElements / volume)
            return false;
        volume *= std::max<int64_t>(size, 1);
    }
    return shape.size() <= kMaxRank;
}

int64_t elementCount(const Shape& shape) {
    return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

std::string shapeText(const Shape& shape) {
    return shape.empty() ? "scalar" : join(shape, "x");
}

Shape squeezed(const Shape& shape) {
    Shape kept = shape;
    std::erase(kept, 1);
    return kept;
}

Extent matrixExtent(const Shape& shape) {
    constexpr int64_t kLongestVector = 1 << 20;
    constexpr int64_t kFoldedWidth = 8192;
    constexpr int64_t kWidestKernel = 32;
    const Shape dims = squeezed(shape);
    const int64_t count = elementCount(dims);
    if (count == 0)
        return {};
    int64_t cols = count;
    if (dims.size() >= 2) {
        // A convolution has a row per output channel; a bank of matrices is stacked.
        cols = dims.back() <= kWidestKernel ? count / dims.front() : dims.back();
    } else if (count > kLongestVector) {
        // Memory follows the row length, so a flattened model is folded into rows.
        for (cols = kFoldedWidth; count % cols != 0;)
            --cols;
    }
    return {count / cols, cols};
}

} // namespace ql
