#pragma once

#include "engine/analysis/kernel.h"
#include "engine/containers/reader.h"
#include "engine/core/pool.h"

namespace ql {

/// Room for one decoded tile.
class TileBuffer {
public:
    static constexpr int64_t kStride = oddLinesFor(kTileCols);
    static constexpr size_t kSize = kMaxTileRows * kStride;

    [[nodiscard]] Tile tile() const { return {m_values.data(), kStride}; }

private:
    Buffer<float> m_values{kSize};
};

struct DecodedTile {
    Rect rect;
    Tile values; ///< zero-padded for the kernel
    std::span<const uint8_t> codes;
    uint64_t doubtfulWeights = 0;

    [[nodiscard]] Extent extent() const { return {rect.rows, rect.cols}; }
};

/// One thread's files and memory, reused from band to band.
struct Workspace {
    struct Target {
        TileBuffer values;
        Buffer<uint8_t> codes{TileBuffer::kSize};
    };

    Reader reader;
    std::vector<std::unique_ptr<Slab>> slabs; ///< one per matrix
    /// Candidates take turns with one target, which so stays in the cache.
    Target reference;
    Target candidate;
    Target delta;
    std::array<TileBuffer, 3> scratch;
};

/// Lends workspaces to threads, and shares one memory budget among them.
class WorkspacePool : public Pool<Workspace> {
public:
    explicit WorkspacePool(int threads) : m_threads(threads) {}

    /// The most that one of a thread's `matrices` should hold in memory.
    [[nodiscard]] int64_t slabBytes(size_t matrices) const;

private:
    int m_threads;
};

/// Decodes the tiles of one region of a matrix from top to bottom, reading a slab whenever it runs out of rows.
class TileSource {
public:
    /// `slot` is 0 for the reference, and tells the others apart. Without a `target` they share the candidates'.
    TileSource(const Matrix& matrix, const Rect& region, int64_t slabBytes, Workspace& workspace, size_t slot,
               Workspace::Target* target = nullptr);

    /// The result lasts until the next call on the reference, or on any candidate.
    DecodedTile decode(const Rect& rect, const std::stop_token& stop);
    [[nodiscard]] Slab& slab() const { return *m_slab; }

private:
    const Matrix* m_matrix;
    Rect m_region;
    Reader* m_reader;
    Slab* m_slab;
    Workspace::Target* m_target;
    std::vector<ByteWindow> m_windows;
    int64_t m_slabRows;
    int64_t m_loadedEndRow;
};

} // namespace ql
