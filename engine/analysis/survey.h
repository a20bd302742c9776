#pragma once

#include "engine/matrix/matrix.h"
#include "engine/report/detail.h"

#include <stop_token>

// How much of the reference a candidate has kept in each row, column and tile of one tensor.
namespace ql {

class CandidateBand;

/// Over some weights, with r the reference, c the candidate and e = c - r.
struct PartSums {
    double reference = 0; ///< of r²
    double dot = 0;       ///< of rc
    double error = 0;     ///< of e²

    /// Unless one is not finite.
    void add(double referenceValue, double candidateValue) {
        if (const double own = candidateValue - referenceValue; std::isfinite(own))
            merge({referenceValue * referenceValue, referenceValue * candidateValue, own * own});
    }
    void merge(const PartSums& other) {
        reference += other.reference;
        dot += other.dot;
        error += other.error;
    }
    /// Of c².
    [[nodiscard]] double candidate() const { return std::max(0.0, error - reference + 2 * dot); }
    /// The factor that brings the reference closest to the candidate: 1 where it is kept, and 0 where it is lost.
    [[nodiscard]] double gain() const { return reference > 0 ? dot / reference : 1; }
    /// The squared error that is left once the gain is allowed for.
    [[nodiscard]] double residual() const { return std::max(0.0, error - reference * (gain() - 1) * (gain() - 1)); }
    [[nodiscard]] double relativeError() const { return error > 0 ? std::sqrt(error / reference) : 0; }
    /// Every value of the candidate is 0, and not every one of the reference.
    [[nodiscard]] bool isZeroed() const;
};

/// Of two runs of equal length.
PartSums sumsOf(std::span<const float> reference, std::span<const float> candidate);

/// A matrix cut into equal parts, with the sums of each.
class PartGrid {
public:
    PartGrid(Extent extent, Extent part);

    [[nodiscard]] Extent part() const { return m_part; }
    [[nodiscard]] size_t size() const { return m_sums.size(); }
    [[nodiscard]] const PartSums& operator[](size_t index) const { return m_sums[index]; }
    [[nodiscard]] Rect rectOf(size_t index) const;
    /// The part that holds this weight.
    [[nodiscard]] const PartSums& at(int64_t row, int64_t col) const { return m_sums[indexOf(row, col)]; }
    [[nodiscard]] PartSums& at(int64_t row, int64_t col) { return m_sums[indexOf(row, col)]; }

    /// In larger parts, each of a whole number of these.
    [[nodiscard]] PartGrid pooled(Extent part) const;
    [[nodiscard]] PartGrid transposed() const;

private:
    [[nodiscard]] size_t indexOf(int64_t row, int64_t col) const {
        return static_cast<size_t>(row / m_part.rows * m_across + col / m_part.cols);
    }

    Extent m_extent;
    Extent m_part;
    int64_t m_across;
    std::vector<PartSums> m_sums;
};

struct Survey {
    explicit Survey(Extent whole);

    /// Bands must come in order.
    void merge(const CandidateBand& band);
    [[nodiscard]] Survey transposed() const;

    Extent extent;
    PartSums total;
    PartGrid rows; ///< a row each; several only where there are millions
    PartGrid columns;
    PartGrid tiles;
    std::vector<WeightError> largestErrors; ///< the largest first
};

/// Both sides of one tensor, in the same extent.
struct MatrixPair {
    MatrixPtr reference;
    MatrixPtr candidate;

    [[nodiscard]] Extent extent() const { return reference->extent(); }
    [[nodiscard]] MatrixPair transposed() const;
};

/// Reads both sides once, on this thread. Weights that are not finite are left out. Throws Error or Cancelled.
Survey surveyOf(const MatrixPair& pair, const std::stop_token& stop);

} // namespace ql
