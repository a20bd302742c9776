#pragma once

#include "engine/figures/figure.h"

#include <map>
#include <mutex>

namespace ql {

/// `groupSize` is as in Scheme. A ggml type is known by its name alone.
StorageType storageTypeOf(std::string name, int bits, std::optional<int64_t> groupSize);

/// Collects the types that a heatmap's cells have, from any thread, and then orders them by width.
class TypeLegend {
public:
    /// The value for a cell, until applyTo().
    double add(const StorageType& type);
    double mixed() { return add({.bits = StorageType::kMixed, .name = "mixed"}); }
    /// Sets the figure's scale, and renumbers its cells.
    void applyTo(Figure& figure, const std::string& title) const;

private:
    std::mutex m_mutex;
    std::map<StorageType, size_t> m_orderOfDiscovery;
};

} // namespace ql
