#include "engine/analysis/diagnosis/trial.h"

#include "engine/matrix/transposed.h"

#include <cmath>

namespace ql {
namespace {

constexpr int64_t kLeastSampleRows = 4;
constexpr int64_t kMostSampleRows = 64;
constexpr int64_t kMostSampled = 1 << 21;

Axis across(Axis axis) {
    return axis == Axis::Inputs ? Axis::Outputs : Axis::Inputs;
}

/// Where the anomaly starts, with the lines of `axis` as columns.
Rect firstPartOf(const Suspect& suspect, Axis axis) {
    const Rect& rect = suspect.anomaly.parts.front().rect;
    return axis == Axis::Inputs ? rect : rect.transposed();
}

/// Up to half of the tensor, and empty if that is too little. It starts on a multiple of its height, so that what is
/// left keeps its groups.
Rect sampleOf(const Suspect& suspect, Axis axis) {
    const Extent extent = withLinesAsColumns(suspect.pair.reference, axis)->extent();
    const auto most = static_cast<uint64_t>(std::min({extent.rows / 2, kMostSampleRows, kMostSampled / extent.cols}));
    const auto rows = static_cast<int64_t>(std::bit_floor(most));
    if (rows < kLeastSampleRows)
        return {};
    return {std::min(firstPartOf(suspect, axis).row / rows, extent.rows / rows - 1) * rows, 0, rows, extent.cols};
}

PartSums sumsWithin(const MatrixPair& pair, const Rect& rect, const std::stop_token& stop) {
    return sumsOf(Patch(pair.reference, rect, stop).values(), Patch(pair.candidate, rect, stop).values());
}

bool areAlike(const PartSums& sums) {
    constexpr double kLeastCosine = 0.5;
    return sums.dot > kLeastCosine * std::sqrt(sums.reference * sums.candidate());
}

} // namespace

double Suspect::errorElsewhere() const {
    const PartSums within = anomaly.total();
    const double reference = total.reference - within.reference;
    return reference > total.reference / 16 ? std::sqrt(std::max(0.0, total.error - within.error) / reference)
                                            : HUGE_VAL;
}

MatrixPtr withLinesAsColumns(const MatrixPtr& matrix, Axis axis) {
    return axis == Axis::Inputs ? matrix : transposed(matrix);
}

MatrixPtr withLines(const MatrixPtr& matrix, Axis axis, const std::vector<RowRun>& runs) {
    return axis == Axis::Outputs ? gathered({matrix}, runs) : transposed(gathered({transposed(matrix)}, runs));
}

bool isSoundAndCloser(const MatrixPair& pair, double errorBefore, const Suspect& suspect) {
    // A cause that is fitted to something else takes away less: scattered zeros, say, look a little like a factor.
    constexpr double kLeastShareExplained = 0.35;
    const Survey survey = surveyOf(pair, suspect.stop);
    return survey.total.error < errorBefore * (1 - kLeastShareExplained * suspect.shareOfError()) &&
           !Judge(survey, pair, suspect.expectation, suspect.stop).findAnomaly();
}

Trial::Trial(const Suspect& suspect, Axis axis)
    : m_suspect(suspect), m_axis(axis),
      m_reference(withLinesAsColumns(suspect.pair.reference, axis), sampleOf(suspect, axis), suspect.stop),
      m_candidate(withLinesAsColumns(suspect.pair.candidate, axis), m_reference.rect(), suspect.stop) {}

PartSums Trial::sumsOf(int64_t line) const {
    PartSums sums;
    for (int64_t row = 0; row < m_reference.rect().rows; ++row)
        sums.add(m_reference.at(row, line), m_candidate.at(row, line));
    return sums;
}

PartSums Trial::sums() const {
    return ql::sumsOf(m_reference.values(), m_candidate.values());
}

std::set<int64_t> Trial::suspectLines(int64_t run) const {
    std::set<int64_t> lines;
    for (const Anomaly::Part& part : m_suspect.anomaly.parts) {
        const Rect rect = m_axis == Axis::Inputs ? part.rect : part.rect.transposed();
        const int64_t end = std::min(roundUp(rect.endCol(), run), m_reference.rect().cols);
        if (lines.contains(rect.col) && lines.contains(end - 1))
            continue;
        for (int64_t line = rect.col / run * run; line < end; ++line)
            lines.insert(line);
    }
    return lines;
}

MatrixPtr Trial::heldOut(const MatrixPtr& matrix) const {
    const Rect& sample = m_reference.rect();
    const int64_t rows = withLinesAsColumns(matrix, m_axis)->extent().rows;
    std::vector<RowRun> runs{{0, 0, sample.row}, {0, sample.endRow(), rows - sample.endRow()}};
    std::erase_if(runs, [](const RowRun& run) { return run.count == 0; });
    return withLines(matrix, across(m_axis), runs);
}

/// A factor near 0 makes any garbage pass for the rounding of next to nothing, and scattered zeros look a little like a
/// factor. So three quarters of the damaged parts must be about as close to what the fault makes of them as the rest is
/// to the reference.
bool Trial::showsInAnomaly(const MatrixPair& mended) const {
    constexpr int64_t kMostParts = 8;
    constexpr int64_t kMostWeights = 1024;
    const std::vector<Anomaly::Part>& parts = m_suspect.anomaly.parts;
    const double mostError = 2.5 * std::max(m_suspect.expectation.usualError, m_suspect.errorElsewhere());
    int tried = 0;
    int close = 0;
    for (int64_t index = 0; index < std::ssize(parts); index += ceilDiv(std::ssize(parts), kMostParts)) {
        Rect rect = parts[static_cast<size_t>(index)].rect;
        rect.cols = std::min(rect.cols, kMostWeights);
        rect.rows = std::min({rect.rows, kMostWeights, 16 * kMostWeights / rect.cols});
        const PartSums sums = sumsWithin(mended, rect, m_suspect.stop);
        ++tried;
        close += areAlike(sums) && sums.relativeError() <= mostError ? 1 : 0;
    }
    return 4 * close >= 3 * tried;
}

bool Trial::confirms(const MatrixPair& mended) const {
    // Most causes fail on a corner of the sample, which spares a pass over the tensor.
    constexpr int64_t kCornerLines = 256;
    const Rect corner{m_reference.rect().row, firstPartOf(m_suspect, m_axis).col, m_reference.rect().rows,
                      kCornerLines};
    const auto sumsInCorner = [&](const MatrixPair& pair) {
        return sumsWithin(pair, m_axis == Axis::Inputs ? corner : corner.transposed(), m_suspect.stop);
    };
    const PartSums after = sumsInCorner(mended);
    if (!areAlike(after) || after.error >= sumsInCorner(m_suspect.pair).error || !showsInAnomaly(mended))
        return false;
    return isSoundAndCloser({heldOut(mended.reference), heldOut(mended.candidate)},
                            m_suspect.total.error - sums().error, m_suspect);
}

} // namespace ql
