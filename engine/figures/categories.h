#pragma once

#include "engine/figures/figure.h"

#include <map>

#include <mutex>

namespace ql {

/// Collects the types that a heatmap's cells have, and then orders them by width.
class Categories {
public:
    /// The value for a cell, until applyTo().
    double add(const std::string& type, int bits, bool isQuantized);
    double mixed();
    /// Sets the figure's scale, and renumbers its cells.
    void applyTo(Figure& figure, const std::string& title) const;

private:
    std::mutex m_mutex;
    std::map<std::pair<int, std::string>, size_t> m_found; ///< by width, to the order of discovery
};

} // namespace ql
