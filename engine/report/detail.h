#pragma once

#include "engine/core/rect.h"

#include <cmath>
#include <vector>

namespace ql {

/// Equal bins from `low` to `high`, over the finite values that were sampled.
struct Histogram {
    double low = 0;
    double high = 0;
    std::vector<uint64_t> counts;

    bool operator==(const Histogram&) const = default;
};

/// The root mean square of each run of `binSize` rows, or columns.
struct Profile {
    int64_t binSize = 1;
    std::vector<float> rms;

    bool operator==(const Profile&) const = default;
};

/// A rectangle of a matrix, pooled into cells. A cell that holds NaN or infinity is infinite.
struct CellMap {
    Rect rect;
    Extent cell{1, 1};
    std::vector<float> rms;  ///< row-major
    std::vector<float> peak; ///< the largest magnitude; the signed value where a cell is one weight

    [[nodiscard]] Extent size() const { return {ceilDiv(rect.rows, cell.rows), ceilDiv(rect.cols, cell.cols)}; }
    [[nodiscard]] Rect rectOfCell(int64_t row, int64_t col) const {
        return Rect{rect.row + row * cell.rows, rect.col + col * cell.cols, cell.rows, cell.cols}.clippedTo(rect);
    }
    bool operator==(const CellMap&) const = default;
};

struct WeightError {
    int64_t row = 0;
    int64_t col = 0;
    float reference = 0;
    float candidate = 0;

    /// Infinite if either side is not a number.
    [[nodiscard]] float magnitude() const {
        return std::isnan(candidate - reference) ? HUGE_VALF : std::abs(candidate - reference);
    }
    bool operator==(const WeightError&) const = default;
    /// Quantizers clip large weights on purpose, which leaves a good part of each.
    [[nodiscard]] bool mayBeClipped() const { return candidate / reference > 0.25F && candidate / reference < 1.5F; }
};

/// What lies behind a tensor's metrics. Any part may be empty.
struct Detail {
    Histogram values;
    Histogram errors;
    /// Of the error for a candidate; of the weights for a tensor that stands alone.
    Profile rows;
    Profile columns;
    /// The reference's only: the mean importance of each run of columns.
    Profile importance;
    CellMap map;
    std::vector<WeightError> largestErrors;
    /// The histograms and percentiles cover every weight, not a sample.
    bool isExhaustive = false;

    bool operator==(const Detail&) const = default;
};

/// How fine a Detail is. 0 leaves a part out.
struct Resolution {
    int mapSide = 0;
    int profileBins = 0;
    int histogramBins = 0;
    int largestErrors = 0;

    /// What keeps the detail of a whole model within one budget.
    static constexpr Resolution forTensorCount(size_t tensors) {
        constexpr size_t kBudgetValues = size_t{1} << 22;
        for (size_t side = 32; side >= 4; side /= 2) {
            const Resolution resolution{static_cast<int>(side), static_cast<int>(4 * side), static_cast<int>(3 * side),
                                        8};
            if (tensors * (2 * side * side + 25 * side + 32) <= kBudgetValues)
                return resolution;
        }
        return {.largestErrors = 1}; // findings need it
    }
    /// For the one tensor that is open in the window.
    static constexpr Resolution full() { return {256, 1 << 15, 160, 24}; }
};

} // namespace ql
