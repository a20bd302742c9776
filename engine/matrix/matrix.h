#pragma once

#include "engine/containers/slab.h"
#include "engine/core/simd.h"

namespace ql {

/// Where decoded values go. There is room for the rectangle rounded up to kMaxLanes in both directions, and a decoder
/// may leave anything in that margin.
struct Tile {
    float* data = nullptr;
    int64_t stride = 0;

    [[nodiscard]] float* row(int64_t index) const { return data + index * stride; }
};

/// Where the stored codes of a decoded rectangle go: a byte each, in no particular order, with kMaxLanes of margin.
/// A matrix without codes leaves it alone.
struct CodeSink {
    uint8_t* next = nullptr;
    /// Weights on whose value the format's own loaders disagree. Scheme::doubt says why.
    uint64_t doubtfulWeights = 0;
};

/// How one code becomes a value: scale * (code - zero) + offset. Some formats look the code up in a table first.
struct Coding {
    float scale = 1;
    float zero = 0;
    float offset = 0;
    /// The code stands for a value of a rotated matrix, which is a mixture of many weights.
    bool isRotated = false;
};

/// Anything that can be compared. It does no I/O and has no state, so that any thread may use it.
class Matrix {
public:
    Matrix() = default;
    Matrix(const Matrix&) = delete;
    Matrix& operator=(const Matrix&) = delete;
    virtual ~Matrix() = default;

    [[nodiscard]] virtual Extent extent() const = 0;
    /// The smallest piece that decodes alone. Rectangles that are aligned to it waste no work.
    [[nodiscard]] virtual Extent grain() const { return {1, 1}; }

    /// Adds the bytes that `rect` needs. They also serve every rectangle inside it.
    virtual void appendWindows(const Rect& rect, std::vector<ByteWindow>& windows) const = 0;
    /// Decodes `rect` to float32. Throws Error if the bytes contradict each other.
    virtual void decode(const Rect& rect, Slab& slab, Tile out, CodeSink& codes) const = 0;
    [[nodiscard]] virtual std::optional<Coding> coding(int64_t /*row*/, int64_t /*col*/, Slab& /*slab*/) const {
        return std::nullopt;
    }
};

using MatrixPtr = std::shared_ptr<const Matrix>;

} // namespace ql
