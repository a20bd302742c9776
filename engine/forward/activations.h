#pragma once

#include "engine/core/pool.h"
#include "engine/forward/product.h"
#include "engine/forward/vector_math.h"

namespace ql {

using FloatPool = Pool<Buffer<float>>;

/// A row of features for each token. Its memory is borrowed, and starts with whatever was left there.
class Activations {
public:
    Activations() = default;
    Activations(Extent extent, FloatPool& pool);

    [[nodiscard]] bool isEmpty() const { return !m_memory; }
    [[nodiscard]] int64_t tokens() const { return m_extent.rows; }
    [[nodiscard]] int64_t width() const { return m_extent.cols; }

    [[nodiscard]] float* at(int64_t token, int64_t feature = 0) const { return m_tile.row(token) + feature; }
    [[nodiscard]] Floats features(int64_t token, int64_t first, int64_t count) const {
        return {at(token, first), static_cast<size_t>(count)};
    }
    [[nodiscard]] Floats row(int64_t token) const { return features(token, 0, width()); }
    /// All from one token and feature on, to write a product to.
    [[nodiscard]] Tile tileAt(int64_t token, int64_t feature = 0) const { return {at(token, feature), m_tile.stride}; }
    [[nodiscard]] Factor factorAt(int64_t token, int64_t feature = 0) const {
        return {at(token, feature), m_tile.stride};
    }
    [[nodiscard]] Factor transposedAt(int64_t token, int64_t feature = 0) const {
        return {at(token, feature), m_tile.stride, true};
    }

private:
    Extent m_extent;
    FloatPool::Lease m_memory;
    Tile m_tile;
};

Activations zeros(Extent extent, FloatPool& pool);
Activations copyOf(const Activations& original, FloatPool& pool);

/// A copy of the rows of these tokens.
Activations rowsOf(const Activations& all, std::span<const int64_t> tokens, FloatPool& pool);

/// Calls `visit` for each token, on all threads.
void forEachToken(int64_t tokens, const std::function<void(int64_t)>& visit);

} // namespace ql
