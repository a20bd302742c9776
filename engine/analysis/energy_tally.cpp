#include "engine/analysis/energy_tally.h"

#include <cmath>
#include <limits>
#include <numeric>

namespace ql {
namespace {

size_t padded(int64_t count) {
    return static_cast<size_t>(count + kMaxLanes);
}

/// `energy` holds sums over `binSize` of `length` lines, each of `width` weights.
Profile profileOf(std::span<const double> energy, int64_t binSize, int64_t length, int64_t width) {
    Profile profile{binSize, {}};
    profile.rms.reserve(energy.size());
    for (int64_t first = 0; const double sum : energy) {
        profile.rms.push_back(
            static_cast<float>(std::sqrt(sum / static_cast<double>(std::min(binSize, length - first) * width))));
        first += binSize;
    }
    return profile;
}

void addToBins(std::span<const double> values, int64_t firstIndex, int64_t binSize, std::vector<double>& bins) {
    for (int64_t index = firstIndex; !values.empty();) {
        const auto run = values.first(std::min(values.size(), static_cast<size_t>(binSize - index % binSize)));
        bins[static_cast<size_t>(index / binSize)] += std::reduce(run.begin(), run.end());
        values = values.subspan(run.size());
        index += std::ssize(run);
    }
}

} // namespace

BandEnergy::BandEnergy(const Rect& rect) : band(rect), rows(padded(rect.rows)), columns(padded(rect.cols)) {}

EnergyTally::EnergyTally(Extent extent, int bins, const Importance& importance)
    : m_extent(extent), m_bins(bins), m_importance(&importance), m_rowBinSize(ceilDiv(extent.rows, std::max(bins, 1))),
      m_rowBins(static_cast<size_t>(ceilDiv(extent.rows, m_rowBinSize))), m_columns(static_cast<size_t>(extent.cols)) {}

Profile EnergyTally::importanceProfile() const {
    const std::vector<float>& values = m_importance->values;
    if (m_bins == 0 || values.empty() || m_importance->isByRow)
        return {};
    Profile profile{ceilDiv(m_extent.cols, m_bins), {}};
    for (int64_t first = 0; first < m_extent.cols; first += profile.binSize) {
        const int64_t count = std::min(profile.binSize, m_extent.cols - first);
        profile.rms.push_back(static_cast<float>(
            std::accumulate(values.begin() + first, values.begin() + first + count, 0.0) / static_cast<double>(count)));
    }
    return profile;
}

void EnergyTally::merge(const BandEnergy& band) {
    if (std::span<const float> weights = m_importance->values; !weights.empty()) {
        weights = m_importance->isByRow
                      ? weights.subspan(static_cast<size_t>(band.band.row), static_cast<size_t>(band.band.rows))
                      : weights;
        m_weighted += std::inner_product(weights.begin(), weights.end(),
                                         (m_importance->isByRow ? band.rows : band.columns).begin(), 0.0);
    }
    addToBins(std::span(band.rows).first(static_cast<size_t>(band.band.rows)), band.band.row, m_rowBinSize, m_rowBins);
    std::ranges::transform(m_columns, band.columns, m_columns.begin(), std::plus<>());
}

void EnergyTally::writeProfiles(Detail& detail) const {
    if (m_bins == 0)
        return;
    const int64_t columnBinSize = ceilDiv(m_extent.cols, m_bins);
    std::vector<double> columnBins(static_cast<size_t>(ceilDiv(m_extent.cols, columnBinSize)));
    addToBins(m_columns, 0, columnBinSize, columnBins);
    detail.rows = profileOf(m_rowBins, m_rowBinSize, m_extent.rows, m_extent.cols);
    detail.columns = profileOf(columnBins, columnBinSize, m_extent.cols, m_extent.rows);
}

CellTally::CellTally(const CellMap& map, const Rect& rows)
    : m_rect(map.rect), m_cell(map.cell), m_cellsAcross(map.size().cols),
      m_firstCellRow((rows.row - m_rect.row) / m_cell.rows), m_cellRow(m_firstCellRow), m_columns(padded(m_rect.cols)),
      m_columnPeaks(m_columns.size()),
      m_energy(
          static_cast<size_t>((ceilDiv(rows.endRow() - m_rect.row, m_cell.rows) - m_firstCellRow) * m_cellsAcross)),
      m_peaks(m_energy.size()) {}

void CellTally::moveTo(int64_t row, double* columnTotals) {
    const int64_t cellRow = (row - m_rect.row) / m_cell.rows;
    if (cellRow != m_cellRow)
        flush(columnTotals);
    m_cellRow = cellRow;
}

void CellTally::flush(double* columnTotals) {
    auto index = static_cast<size_t>((m_cellRow - m_firstCellRow) * m_cellsAcross);
    for (int64_t first = 0; first < m_rect.cols; first += m_cell.cols, ++index) {
        const int64_t end = std::min(first + m_cell.cols, m_rect.cols);
        m_energy[index] += std::reduce(m_columns.begin() + first, m_columns.begin() + end);
        m_peaks[index] = std::reduce(m_columnPeaks.begin() + first, m_columnPeaks.begin() + end, m_peaks[index],
                                     [](float a, float b) { return std::max(a, b); });
    }
    if (columnTotals != nullptr)
        std::transform(m_columns.begin(), m_columns.begin() + m_rect.cols, columnTotals, columnTotals, std::plus<>());
    std::ranges::fill(m_columns, 0.0);
    std::ranges::fill(m_columnPeaks, 0.0F);
}

void CellTally::merge(const CellTally& other) {
    const auto offset = static_cast<size_t>((other.m_firstCellRow - m_firstCellRow) * m_cellsAcross);
    for (size_t i = 0; i < other.m_energy.size(); ++i) {
        m_energy[offset + i] += other.m_energy[i];
        m_peaks[offset + i] = std::max(m_peaks[offset + i], other.m_peaks[i]);
    }
}

void CellTally::writeTo(CellMap& map) const {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const auto offset = static_cast<size_t>(m_firstCellRow * m_cellsAcross);
    for (size_t i = 0; i < m_energy.size(); ++i) {
        const auto cell = static_cast<int64_t>(offset + i);
        const auto weights = static_cast<double>(map.rectOfCell(cell / m_cellsAcross, cell % m_cellsAcross).area());
        const bool isFinite = std::isfinite(m_energy[i]) && std::isfinite(m_peaks[i]);
        map.rms[offset + i] = isFinite ? static_cast<float>(std::sqrt(m_energy[i] / weights)) : kInfinity;
        map.peak[offset + i] = isFinite ? m_peaks[i] : kInfinity;
    }
}

} // namespace ql
