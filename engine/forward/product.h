#pragma once

#include "engine/matrix/matrix.h"

// The only door to oneDNN. Each product runs on the calling thread alone, so that its result follows from its shape and
// not from the number of threads.
namespace ql {

/// A matrix in memory that is only read.
struct Factor {
    const float* data = nullptr;
    int64_t stride = 0;
    /// The product takes its transpose.
    bool isTransposed = false;
};

struct ProductShape {
    int64_t rows = 0;
    int64_t cols = 0;
    int64_t depth = 0; ///< the length of each sum
};

enum class Into : uint8_t { Replace, Add };

/// out = left × right, or out += left × right.
void multiply(Factor left, Factor right, const ProductShape& shape, Tile out, Into into = Into::Replace);

/// The floating-point operations per second of one thread, measured once in a few milliseconds.
double productRate();

} // namespace ql
