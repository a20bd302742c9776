#include "engine/forward/activations.h"

#include "engine/core/threads.h"
#include "engine/matrix/tiles.h"

namespace ql {

Activations::Activations(Extent extent, FloatPool& pool) : m_extent(extent) {
    m_tile.stride = oddLinesFor(extent.cols);
    const auto size = static_cast<size_t>(extent.rows * m_tile.stride);
    // A far larger buffer is left for what needs it, so that the pool holds few of each size.
    m_memory =
        pool.borrow([&](const Buffer<float>& idle) { return idle.capacity() >= size && idle.capacity() <= 2 * size; });
    m_tile.data = m_memory->reserve(size);
}

Activations zeros(Extent extent, FloatPool& pool) {
    Activations result(extent, pool);
    forEachToken(extent.rows, [&](int64_t token) { std::fill_n(result.at(token), extent.cols, 0.0F); });
    return result;
}

Activations copyOf(const Activations& original, FloatPool& pool) {
    Activations copy({original.tokens(), original.width()}, pool);
    forEachToken(copy.tokens(), [&](int64_t token) { std::ranges::copy(original.row(token), copy.at(token)); });
    return copy;
}

Activations rowsOf(const Activations& all, std::span<const int64_t> tokens, FloatPool& pool) {
    Activations chosen({std::ssize(tokens), all.width()}, pool);
    forEachToken(chosen.tokens(),
                 [&](int64_t row) { std::ranges::copy(all.row(tokens[static_cast<size_t>(row)]), chosen.at(row)); });
    return chosen;
}

void forEachToken(int64_t tokens, const std::function<void(int64_t)>& visit) {
    constexpr int64_t kTokensPerTask = 64;
    parallelFor(static_cast<size_t>(ceilDiv(tokens, kTokensPerTask)), [&](size_t task) {
        const int64_t first = static_cast<int64_t>(task) * kTokensPerTask;
        for (int64_t token = first; token < std::min(tokens, first + kTokensPerTask); ++token)
            visit(token);
    });
}

} // namespace ql
