#pragma once

#include "engine/analysis/kernel.h"
#include "engine/pairing/pairing.h"
#include "engine/report/detail.h"

namespace ql {

/// Squares, or products, by row and by column within one band.
struct BandEnergy {
    explicit BandEnergy(const Rect& rect);

    /// For the tile at `rect`.
    [[nodiscard]] LineSink sinkAt(const Rect& rect) {
        return {rows.data() + (rect.row - band.row), columns.data() + rect.col};
    }

    Rect band;
    std::vector<double> rows;
    std::vector<double> columns;
};

/// The same for a whole matrix, merged band by band.
class EnergyTally {
public:
    EnergyTally(Extent extent, int bins, const Importance& importance);

    void merge(const BandEnergy& band);
    void writeProfiles(Detail& detail) const;
    /// The squares, each times the importance of its input.
    [[nodiscard]] double weighted() const { return m_weighted; }
    [[nodiscard]] Profile importanceProfile() const;
    [[nodiscard]] bool isAllZero() const { return std::ranges::count(m_columns, 0.0) == std::ssize(m_columns); }

private:
    Extent m_extent;
    int m_bins;
    const Importance* m_importance;
    double m_weighted = 0;
    int64_t m_rowBinSize;
    std::vector<double> m_rowBins;
    std::vector<double> m_columns;
};

/// Squares and peaks by cell, for some rows of a CellMap. Values first gather by column, which vectors can do, and are
/// pooled into cells once per row of cells.
class CellTally {
public:
    /// `rows` must lie within `map.rect`. Only the map's geometry is used.
    CellTally(const CellMap& map, const Rect& rows);

    /// Call this before adding to columns() and peaks() for `row`. Rows must not decrease.
    /// What is pooled is also added to `columnTotals`, unless that is null.
    void moveTo(int64_t row, double* columnTotals = nullptr);
    void flush(double* columnTotals = nullptr);
    /// From the map's first column on, with room for one more vector.
    [[nodiscard]] double* columns() { return m_columns.data(); }
    [[nodiscard]] float* peaks() { return m_columnPeaks.data(); }

    void merge(const CellTally& other);
    /// Fills in this tally's cells of `map`.
    void writeTo(CellMap& map) const;

private:
    Rect m_rect;
    Extent m_cell;
    int64_t m_cellsAcross;
    int64_t m_firstCellRow;
    int64_t m_cellRow;
    std::vector<double> m_columns;
    std::vector<float> m_columnPeaks;
    std::vector<double> m_energy;
    std::vector<float> m_peaks;
};

} // namespace ql
