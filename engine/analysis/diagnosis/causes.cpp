#include "engine/analysis/diagnosis/causes.h"

#include "engine/matrix/transposed.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace ql {
namespace {

using Values = std::span<const float>;
using Found = std::optional<Diagnosis>;

/// Fewer values than this fit anything.
constexpr int64_t kLeastLength = 8;
constexpr int64_t kMatchedCols = 128;

double dotOf(Values left, Values right) {
    std::array<double, 8> sums{}; // independent, so that the additions overlap
    size_t i = 0;
    for (; i + sums.size() <= left.size(); i += sums.size()) {
        for (size_t lane = 0; lane < sums.size(); ++lane)
            sums[lane] += double{left[i + lane]} * right[i + lane];
    }
    for (; i < left.size(); ++i)
        sums[0] += double{left[i]} * right[i];
    return std::reduce(sums.begin(), sums.end());
}

double errorBetween(Values reference, Values candidate) {
    const double signal = dotOf(reference, reference);
    return std::sqrt(std::max(0.0, signal - 2 * dotOf(reference, candidate) + dotOf(candidate, candidate)) / signal);
}

/// What is left of a relative error once a fault is undone.
bool fits(const Suspect& suspect, double left, double before, double allowance = 2) {
    return left < 0.6 * before && left < std::max(allowance * suspect.expectedError, before / 10);
}

double wholeError(const Sums& sums) {
    return std::sqrt(sums.squaredError / sums.referenceSquared);
}

/// Two unrelated tensors differ by 1.41.
bool areAlike(const Suspect& suspect, Values reference, Values candidate) {
    return fits(suspect, errorBetween(reference, candidate), 1.41);
}

Found zeroed(const Suspect& suspect) {
    return suspect.sums.candidateSquared == 0 ? Found(Diagnosis{Cause::Zeroed}) : std::nullopt;
}

Found zeroPointsOff(const Suspect& suspect) {
    const double steps = suspect.isGptq ? usualStepsOff(suspect.candidate, &suspect.reference) : 0;
    return std::abs(std::abs(steps) - 1) < 0.25 ? Found(Diagnosis{Cause::ZeroPoints, std::round(steps)}) : std::nullopt;
}

Found shifted(const Suspect& suspect) {
    const Sums& sums = suspect.sums;
    const double shift = sums.signedError / static_cast<double>(sums.count);
    const double left = std::max(0.0, sums.squaredError - shift * sums.signedError) / sums.referenceSquared;
    return sums.count >= kLeastLength && fits(suspect, std::sqrt(left), wholeError(sums)) &&
                   left < 0.01 * wholeError(sums) * wholeError(sums)
               ? Found(Diagnosis{Cause::Shifted, shift})
               : std::nullopt;
}

Found scaled(const Suspect& suspect) {
    const Sums& sums = suspect.sums;
    const double gain = sums.dot / sums.referenceSquared;
    const double left = std::max(0.0, sums.candidateSquared / (gain * gain) / sums.referenceSquared - 1);
    return sums.count >= kLeastLength && left < 0.5 &&
                   fits(suspect, std::sqrt(left), std::max(wholeError(sums), std::abs(1 / gain - 1)))
               ? Found(Diagnosis{Cause::Scaled, gain})
               : std::nullopt;
}

/// The relative error if each line has the squared error that `errorOfLine` makes of its sums of r², rc and c².
double errorWithLineFactors(const Suspect& suspect, bool ofColumns, double (*errorOfLine)(double, double, double)) {
    const Rect& rect = suspect.reference.rect();
    std::vector<std::array<double, 3>> lines(static_cast<size_t>(ofColumns ? rect.cols : rect.rows));
    for (int64_t row = 0; row < rect.rows; ++row) {
        for (int64_t col = 0; col < rect.cols; ++col) {
            const double r = suspect.reference.at(row, col);
            const double c = suspect.candidate.at(row, col);
            auto& [referenceSquared, dot, candidateSquared] = lines[static_cast<size_t>(ofColumns ? col : row)];
            referenceSquared += r * r;
            dot += r * c;
            candidateSquared += c * c;
        }
    }
    double error = 0;
    for (const auto& [referenceSquared, dot, candidateSquared] : lines)
        error += errorOfLine(referenceSquared, dot, candidateSquared);
    return std::sqrt(std::max(error, 0.0) / dotOf(suspect.reference.values(), suspect.reference.values()));
}

bool fitsLines(const Suspect& suspect, bool ofColumns, double (*errorOfLine)(double, double, double)) {
    const Rect& rect = suspect.reference.rect();
    // Lines that were scaled before they were rounded lose more than those of the reference would.
    return std::min(rect.rows, rect.cols) >= kLeastLength &&
           fits(suspect, errorWithLineFactors(suspect, ofColumns, errorOfLine),
                errorBetween(suspect.reference.values(), suspect.candidate.values()), 3);
}

double leftByBestFactor(double referenceSquared, double dot, double candidateSquared) {
    return referenceSquared - (candidateSquared > 0 ? dot * dot / candidateSquared : 0);
}

double leftWithoutZeroLines(double referenceSquared, double dot, double candidateSquared) {
    return candidateSquared > 0 ? referenceSquared - 2 * dot + candidateSquared : 0;
}

Found linesScaled(const Suspect& suspect) {
    if (fitsLines(suspect, true, leftByBestFactor))
        return Diagnosis{Cause::InputsScaled};
    return fitsLines(suspect, false, leftByBestFactor) ? Found(Diagnosis{Cause::OutputsScaled}) : std::nullopt;
}

Found isTransposed(const Suspect& suspect) {
    const Extent extent = suspect.referenceMatrix->extent();
    if (extent.rows != extent.cols || extent.rows < kLeastLength)
        return std::nullopt;
    const Rect corner{0, 0, 32, 64};
    return areAlike(suspect, Patch(transposed(suspect.referenceMatrix), corner, suspect.stop).values(),
                    Patch(suspect.candidateMatrix, corner, suspect.stop).values())
               ? Found(Diagnosis{Cause::Transposed})
               : std::nullopt;
}

Found swapped(const Suspect& suspect) {
    const Rect corner{suspect.candidate.rect().row, 0, 4, kMatchedCols};
    const Patch candidate(suspect.candidateMatrix, corner, suspect.stop);
    for (const auto& [name, open] :
         candidate.rect().area() < 4 * kLeastLength ? decltype(suspect.lookAlikes)() : suspect.lookAlikes) {
        // Norms are much alike, so that the other must fit far better than its own.
        const double left = errorBetween(Patch(open(), corner, suspect.stop).values(), candidate.values());
        if (fits(suspect, left, std::min(wholeError(suspect.sums), 1.41)))
            return Diagnosis{.cause = Cause::Swapped, .other = name};
    }
    return std::nullopt;
}

/// Rows move within a head, or from one half of a fused tensor to the other.
Found rowsMoved(const Suspect& suspect) {
    constexpr int64_t kSearchedRows = 260; // half of the longest head, and the rows that are looked for
    const auto [rows, cols] = suspect.referenceMatrix->extent();
    if (rows < kLeastLength || cols < 2 * kLeastLength || wholeError(suspect.sums) < 0.3)
        return std::nullopt;
    const auto rowsOf = [&](const MatrixPtr& matrix, int64_t first, int64_t count) {
        return Patch(matrix, {first, 0, count, kMatchedCols}, suspect.stop);
    };
    const Patch candidate = rowsOf(suspect.candidateMatrix, 0, 4);
    const Patch half = rowsOf(suspect.referenceMatrix, rows / 2, 4);
    if (areAlike(suspect, half.values(), candidate.values()))
        return Diagnosis{Cause::HalvesSwapped};
    const Patch head = rowsOf(suspect.referenceMatrix, 0, kSearchedRows);
    int moved = 0;
    for (int64_t row = 1; row < candidate.rect().rows; ++row) {
        if (areAlike(suspect, head.row(row), candidate.row(row)))
            continue;
        for (const Patch* others : {&head, &half}) {
            for (int64_t other = 0; other < others->rect().rows; ++other)
                moved += areAlike(suspect, others->row(other), candidate.row(row)) ? 1 : 0;
        }
    }
    return moved >= 2 ? Found(Diagnosis{Cause::RowsReordered}) : std::nullopt;
}

/// Any rotation or reordering of the inputs keeps the products of the rows with each other.
Found inputsMixed(const Suspect& suspect) {
    const Rect& rect = suspect.reference.rect();
    if (rect.rows < 2 * kLeastLength || errorBetween(suspect.reference.values(), suspect.candidate.values()) < 0.7)
        return std::nullopt;
    std::array<std::vector<float>, 2> products;
    for (int64_t row = 0; row < 2 * kLeastLength; ++row) {
        for (int64_t other = 0; other < row; ++other) {
            products[0].push_back(static_cast<float>(dotOf(suspect.reference.row(row), suspect.reference.row(other))));
            products[1].push_back(static_cast<float>(dotOf(suspect.candidate.row(row), suspect.candidate.row(other))));
        }
    }
    if (!fits(suspect, errorBetween(products[0], products[1]) / std::numbers::sqrt2, 1))
        return std::nullopt;
    const auto columnOf = [&](const Patch& patch, int64_t col) {
        std::vector<float> values;
        for (int64_t row = 0; row < rect.rows; ++row)
            values.push_back(patch.at(row, col));
        return values;
    };
    const std::vector<float> wanted = columnOf(suspect.candidate, rect.cols / 3);
    for (int64_t col = 0; col < rect.cols; ++col) {
        if (areAlike(suspect, columnOf(suspect.reference, col), wanted))
            return Diagnosis{Cause::ColumnsReordered};
    }
    return Diagnosis{Cause::Rotated};
}

} // namespace

double usualStepsOff(const Patch& candidate, const Patch* reference) {
    constexpr int64_t kMostWeights = 2048;
    const Rect& rect = candidate.rect();
    std::vector<float> steps;
    for (int64_t i = 0; i < rect.area(); i += ceilDiv(rect.area(), kMostWeights) | 1) {
        const int64_t row = i / rect.cols;
        const int64_t col = i % rect.cols;
        const float off = (candidate.at(row, col) - (reference != nullptr ? reference->at(row, col) : 0)) /
                          candidate.coding(row, col).value_or(Coding()).scale;
        if (std::isfinite(off))
            steps.push_back(off);
    }
    const auto median = steps.begin() + std::ssize(steps) / 2;
    std::ranges::nth_element(steps, median);
    const auto isNear = [&](float off) { return reference == nullptr || std::abs(off - *median) < 1.5; };
    return 2 * std::ranges::count_if(steps, isNear) > std::ssize(steps) ? *median : 0;
}

std::optional<Diagnosis> findCause(const Suspect& suspect) {
    for (const auto test : {zeroed, zeroPointsOff, scaled, shifted, isTransposed, swapped, rowsMoved}) {
        if (Found found = test(suspect))
            return found;
    }
    // GPTQ zeroes the inputs that its calibration never used.
    if (suspect.isGptq && wholeError(suspect.sums) < 0.9 && fitsLines(suspect, true, leftWithoutZeroLines))
        return std::nullopt;
    for (const auto test : {linesScaled, inputsMixed}) {
        if (Found found = test(suspect))
            return found;
    }
    return Diagnosis{Cause::Unknown};
}

} // namespace ql
