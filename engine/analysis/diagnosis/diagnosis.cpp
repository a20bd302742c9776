#include "engine/analysis/diagnosis/diagnosis.h"

#include "engine/analysis/diagnosis/causes.h"
#include "engine/analysis/diagnosis/earlier_rounding.h"
#include "engine/analysis/diagnosis/expected_error.h"
#include "engine/analysis/unfolding.h"
#include "engine/matrix/transposed.h"

#include <cmath>

namespace ql {
namespace {

/// Multiples of the expected error: from the first on a cause is looked for, and from the second on none is needed.
/// Quantizers that lower output error, or follow an importance matrix, come to between the two.
constexpr double kSuspicious = 2;
constexpr double kDamning = 4;
/// At any width, a tensor with this much error holds next to nothing of its original.
constexpr double kLost = 0.95;
constexpr int64_t kSampleRows = 32;
constexpr int64_t kMostSampled = 1 << 19;

bool exceeds(double error, double expected, double factor) {
    return error > factor * expected || (error > kLost && expected < 0.7);
}

Rect stripAt(int64_t row, Extent extent) {
    const int64_t rows = std::clamp<int64_t>(kMostSampled / extent.cols, 1, kSampleRows);
    return {std::max<int64_t>(std::min(row / rows * rows, extent.rows - rows), 0), 0, rows, extent.cols};
}

/// Without a reference: weights lie around 0, and symmetric zero points in the middle.
std::optional<Diagnosis> findShiftedZeroPoints(const Operand& operand, const std::stop_token& stop) {
    const MatrixPtr matrix = operand.open();
    const Patch patch(matrix, stripAt(0, matrix->extent()), stop);
    const Rect& rect = patch.rect();
    const auto offAt = [&](int64_t i) {
        return static_cast<float>(operand.scheme().codeCount) / 2 -
               patch.coding(i % rect.rows, i * (rect.cols - 1) / kSampleRows).value_or(Coding()).zero;
    };
    bool isSymmetric = true;
    for (int64_t i = 1; i <= kSampleRows; ++i)
        isSymmetric &= offAt(i) == offAt(0);
    // At 8 bits one step is lost in the spread of the weights, and at 2 any skew looks like one.
    const int bits = operand.scheme().bits;
    const double steps = isSymmetric ? offAt(0) : bits == 3 || bits == 4 ? usualStepsOff(patch, nullptr) : 0;
    return std::abs(std::abs(steps) - 1) < 0.3 ? std::optional(Diagnosis{Cause::ZeroPoints, std::round(steps)})
                                               : std::nullopt;
}

/// Weights are far below 1, but scaled codes fill the range of their type.
bool holdsBareCodes(const Operand& operand, const TensorRecord& record, const std::stop_token& stop) {
    constexpr double kLeastPeak = 100;
    const Scheme& scheme = operand.scheme();
    if (scheme.quantized || scheme.bits != 8 || scheme.mantissaBits == 2 || !record.place.block || !record.isMatrix() ||
        record.elements() == 0)
        return false;
    const MatrixPtr matrix = operand.open();
    return peakOf(Patch(matrix, stripAt(0, matrix->extent()), stop).values()) > kLeastPeak;
}

std::optional<Diagnosis> diagnoseAlone(const Operand& operand, const TensorRecord& record,
                                       const std::stop_token& stop) {
    const Scheme& scheme = operand.scheme();
    if (!record.isMatrix() || record.elements() == 0 || operand.weight->adaptation)
        return std::nullopt;
    if (holdsBareCodes(operand, record, stop))
        return Diagnosis{Cause::BareCodes};
    if (scheme.layout == Layout::Gptq && !operand.assembly)
        return findShiftedZeroPoints(operand, stop);
    // Of a mixture, the first experts stand for all.
    const bool isWide = !scheme.quantized && scheme.bits >= 16 && scheme.mantissaBits > 0;
    return isWide && record.place.block && record.place.expert.value_or(0) < 2
               ? findEarlierRounding(operand.open(), stop)
               : std::nullopt;
}

/// One candidate's tensor beside the reference's.
class Examination {
public:
    Examination(std::span<const Job> jobs, TensorId tensor, CandidateId candidate, const Entry& entry,
                const std::stop_token& stop)
        : m_jobs(jobs), m_tensor(tensor), m_operand(jobs[tensor].candidates[candidate]), m_entry(entry),
          m_sums(entry.sums.value()), m_stop(stop),
          m_isTransposed(m_operand.assembly && hasStep(m_operand.assembly->steps, Step::Kind::Transposed)) {
        // What an adapter changes is no error, however much of it was merged.
        if (entry.delta && entry.delta->squared > 0) {
            m_sums.squaredError =
                std::max(0.0, m_sums.squaredError - entry.delta->dot * entry.delta->dot / entry.delta->squared);
            m_sums.referenceSquared = std::max(m_sums.referenceSquared, m_sums.candidateSquared);
        }
    }

    std::optional<Diagnosis> run() {
        const Extent extent = matrixExtent(m_operand.shape().value());
        m_expected = usualError(m_operand.scheme(), m_isTransposed ? extent.rows : extent.cols);
        // A vector's undone fold is an estimate, and its undone offset of 1 was rounded with it.
        if (extent.rows == 1 &&
            (hasStep(m_entry.steps, Step::Kind::NormPlusOne) || hasStep(m_entry.steps, Step::Kind::OutputsUnfolded)))
            m_expected = std::max(0.02, 0.003 / rms());
        std::optional<Diagnosis> found = exceeds(error(), m_expected, kSuspicious) ? explainError() : std::nullopt;
        // If 99% of the tensor is sound, the weight says more than any cause that a few rows fit.
        if (const bool isRare = isSoundUpTo(2); isRare || (found && found->cause == Cause::Unknown && isSoundUpTo(0))) {
            if (const std::optional<Diagnosis> wild = findWildWeight()) {
                found = wild;
                found->cause = isRare ? Cause::WildWeight : Cause::WildWeights;
            }
        }
        if (found)
            found->expectedError = m_expected;
        return found;
    }

private:
    [[nodiscard]] double error() const { return std::sqrt(m_sums.squaredError / m_sums.referenceSquared); }
    [[nodiscard]] MatrixPtr upright(const MatrixPtr& matrix) const {
        return m_isTransposed ? transposed(matrix) : matrix;
    }
    [[nodiscard]] MatrixPtr reference() const { return upright(m_jobs[m_tensor].reference.open()); }
    [[nodiscard]] MatrixPtr candidate() const { return upright(openUnfolded(m_operand, m_stop).matrix); }

    [[nodiscard]] double rms() const { return std::sqrt(m_sums.referenceSquared / static_cast<double>(m_sums.count)); }

    /// The error at that one of kPercentiles is as expected, and far below the largest.
    [[nodiscard]] bool isSoundUpTo(size_t percentile) const {
        const double error = m_entry.absErrorPercentiles.value_or(Percentiles{HUGE_VAL, 0, HUGE_VAL}).at(percentile);
        return error < kDamning * static_cast<double>(percentile + 1) / 2 * m_expected * rms() &&
               m_sums.maxAbsError > 3 * error;
    }

    std::optional<Diagnosis> explainError() {
        const Profile& rows = m_isTransposed ? m_entry.detail->columns : m_entry.detail->rows;
        const MatrixPtr ours = candidate();
        const MatrixPtr theirs = reference();
        const Rect strip =
            stripAt((std::ranges::max_element(rows.rms) - rows.rms.begin()) * rows.binSize, ours->extent());
        const Patch original(theirs, strip, m_stop);
        const Patch decoded(ours, strip, m_stop);
        m_expected = std::max(m_expected, errorOnValues(m_operand.scheme(), original, decoded));
        if (!exceeds(error(), m_expected, kSuspicious))
            return std::nullopt;
        std::optional<Diagnosis> found = findCause({m_sums, m_expected, theirs, ours, original, decoded,
                                                    m_operand.scheme().layout == Layout::Gptq, lookAlikes(), m_stop});
        if (!found || (found->cause == Cause::Unknown && !exceeds(error(), m_expected, kDamning)))
            return std::nullopt;
        const bool mayBeFold =
            found->cause == Cause::InputsScaled ||
            (found->cause == Cause::Unknown && m_operand.scheme().layout == Layout::Awq && error() < kLost);
        if (mayBeFold && !m_operand.folding.ofInputs && m_operand.scheme().quantized)
            found->cause = Cause::UnknownFold;
        return found;
    }

    /// The nearest come first.
    [[nodiscard]] decltype(Suspect::lookAlikes) lookAlikes() const {
        constexpr size_t kMost = 16;
        constexpr size_t kFurthest = 256;
        decltype(Suspect::lookAlikes) found;
        const std::optional<Shape> shape = m_jobs[m_tensor].reference.shape();
        for (size_t distance = 1; distance < kFurthest && found.size() < kMost; ++distance) {
            for (const size_t other : {m_tensor + distance, m_tensor - distance}) {
                if (other < m_jobs.size() && m_jobs[other].reference.isDecodable() &&
                    m_jobs[other].reference.shape() == shape)
                    found.emplace_back(m_jobs[other].name,
                                       [this, other] { return upright(m_jobs[other].reference.open()); });
            }
        }
        return found;
    }

    [[nodiscard]] std::optional<Diagnosis> findWildWeight() const {
        if (m_entry.detail->largestErrors.empty())
            return std::nullopt;
        const WeightError& weight = m_entry.detail->largestErrors.front();
        // Quantizers clip large weights on purpose.
        if (const float kept = weight.candidate / weight.reference; kept > 0.25F && kept < 1.5F)
            return std::nullopt;
        const Scheme& scheme = m_operand.scheme();
        const int64_t row = m_isTransposed ? weight.col : weight.row;
        const int64_t col = m_isTransposed ? weight.row : weight.col;
        const MatrixPtr original = reference();
        const int64_t length = groupLength(scheme, original->extent().cols);
        double step = stepOf(scheme, peakOf(Patch(original, {row, col / length * length, 1, length}, m_stop).values()));
        const double least = std::max(6.0, 0.9 / stepOf(scheme, 1));
        if (weight.magnitude() < least * step)
            return std::nullopt;
        // Shuffled groups have another scale than their neighbours suggest.
        if (const auto coding = Patch(candidate(), {row, col, 1, 1}, m_stop).coding(0, 0); coding && !scheme.isFixed)
            step = std::max<double>(step / 2, std::abs(coding->scale));
        return weight.magnitude() < least * step
                   ? std::nullopt
                   : std::optional(
                         Diagnosis{.cause = Cause::WildWeight, .amount = weight.magnitude() / step, .weight = weight});
    }

    std::span<const Job> m_jobs;
    TensorId m_tensor;
    const Operand& m_operand;
    const Entry& m_entry;
    Sums m_sums;
    const std::stop_token& m_stop;
    bool m_isTransposed;
    double m_expected = 0;
};

} // namespace

void diagnose(std::span<const Job> jobs, TensorId tensor, TensorRecord& record, const std::stop_token& stop) {
    const Job& job = jobs[tensor];
    const auto attempt = [](Entry& entry, const auto& find) {
        try {
            if (const std::optional<Diagnosis> found = entry.basis == Basis::Weights ? find() : std::nullopt)
                entry.diagnosis = *found;
        } catch (const Error& error) { // it could be read a moment ago
            entry.problems.push_back(error.problem());
        }
    };
    if (job.reference.weight == nullptr) {
        attempt(record.candidates.front(), [&] { return diagnoseAlone(job.candidates.front(), record, stop); });
        return;
    }
    attempt(record.reference, [&] { return diagnoseAlone(job.reference, record, stop); });
    for (size_t i = 0; i < job.candidates.size(); ++i) {
        Entry& entry = record.candidates[i];
        if (job.candidates[i].weight == nullptr || !entry.sums)
            continue;
        if (job.reference.scheme().quantized)
            attempt(entry, [&] { return diagnoseAlone(job.candidates[i], record, stop); });
        else if (entry.sums->squaredError > 0 && entry.sums->nonFiniteErrors == 0)
            attempt(entry, [&] {
                return entry.sums->squaredError > entry.sums->referenceSquared &&
                               holdsBareCodes(job.candidates[i], record, stop)
                           ? Diagnosis{Cause::BareCodes}
                           : Examination(jobs, tensor, CandidateId{i}, entry, stop).run();
            });
    }
}

} // namespace ql
