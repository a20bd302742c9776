#include "engine/analysis/unfolding.h"

#include "engine/analysis/survey.h"
#include "engine/matrix/cropped.h"
#include "engine/matrix/held.h"
#include "engine/matrix/patch.h"
#include "engine/matrix/scaled.h"
#include "engine/matrix/transposed.h"
#include "engine/pairing/folds.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

using Scales = std::vector<float>;
using LineSums = Fold::LineSums;

/// Two roundings to bf16.
constexpr float kRounding = 1.0F / 128;
/// Enough rows of a consumer to tell whether it makes up for its norm.
constexpr int64_t kSampleRows = 128;
constexpr double kMostErrorLeftByNorm = 0.999;
/// Scales that are fitted to noise explain a few percent of the error in the smallest layers.
constexpr double kMostErrorLeftByRows = 0.95;

std::vector<float> readVector(const Operand& operand, const std::stop_token& stop) {
    return readValues(operand.open(), stop);
}

enum class Lines : uint8_t { Outputs, Inputs };

/// Both sides of a layer, with a row per output.
struct Upright {
    MatrixPtr reference;
    MatrixPtr candidate;

    Upright(const Fold::Member& member, const std::stop_token& stop)
        : reference(member.reference.open()), candidate(openUnfolded(member.candidate, stop).matrix) {
        if (member.candidate.folding.isTransposed) {
            reference = transposed(reference);
            candidate = transposed(candidate);
        }
    }
};

/// Over the first `rowLimit` outputs.
LineSums sumLines(const Upright& layer, Lines lines, const std::stop_token& stop, int64_t rowLimit = INT64_MAX) {
    const Extent extent{std::min(rowLimit, layer.reference->extent().rows), layer.reference->extent().cols};
    const Survey survey = surveyOf({cropped(layer.reference, extent), cropped(layer.candidate, extent)}, stop);
    LineSums sums;
    for (int64_t line = 0; line < (lines == Lines::Outputs ? extent.rows : extent.cols); ++line) {
        const PartSums& own = lines == Lines::Outputs ? survey.rows.at(line, 0) : survey.columns.at(0, line);
        sums.reference.push_back(own.reference);
        sums.candidate.push_back(own.candidate());
        sums.dot.push_back(own.dot);
    }
    return sums;
}

/// Of one line, once the candidate's is multiplied by `factor`.
double squaredError(const LineSums& sums, size_t line, double factor) {
    return sums.reference[line] - 2 * factor * sums.dot[line] + factor * factor * sums.candidate[line];
}

float ratioOrOne(float dividend, float divisor) {
    return std::isnormal(dividend / divisor) ? dividend / divisor : 1;
}

/// The share of a sample's energy that is left as error once each row has the scale that suits it best. Rows may hold
/// a fold of their own, which must not count here.
double misfitOf(const Upright& layer, const std::stop_token& stop) {
    const LineSums rows = sumLines(layer, Lines::Outputs, stop, kSampleRows);
    double error = 0;
    for (size_t row = 0; row < rows.dot.size(); ++row)
        error += squaredError(rows, row, rows.candidate[row] > 0 ? rows.dot[row] / rows.candidate[row] : 0);
    return error / std::reduce(rows.reference.begin(), rows.reference.end());
}

/// A norm also differs after fine-tuning, or in the wrong model. It was folded only if its consumer makes up for it.
Scales scalesOfNorm(const Fold& fold, const std::stop_token& stop) {
    Scales scales = readVector(fold.producer.reference, stop);
    std::ranges::transform(scales, readVector(fold.producer.candidate, stop), scales.begin(),
                           [&](float r, float c) { return ratioOrOne(r + fold.normOffset, c + fold.normOffset); });
    if (std::ranges::all_of(scales, [](float scale) { return std::abs(scale - 1) <= kRounding; }))
        return {};
    Upright consumer(fold.consumer, stop);
    const double before = misfitOf(consumer, stop);
    consumer.candidate = columnsOver(consumer.candidate, held(scales));
    return misfitOf(consumer, stop) < std::min(kMostErrorLeftByNorm * before - 1e-6, 0.5) ? scales : Scales();
}

const LineSums& consumerColumns(const Fold& fold, const std::stop_token& stop) {
    return *fold.consumerSums.get([&] { return sumLines({fold.consumer, stop}, Lines::Inputs, stop); });
}

/// Both layers give an estimate of each scale. Their geometric mean cancels the shrinking that rounding causes.
Scales scalesOfRows(const Fold& fold, const std::stop_token& stop) {
    const LineSums rows = sumLines({fold.producer, stop}, Lines::Outputs, stop);
    const LineSums& columns = consumerColumns(fold, stop);
    Scales scales(columns.dot.size(), 1);
    double before = 0;
    double after = 0;
    for (size_t k = 0, row = rows.dot.size() - scales.size(); k < scales.size(); ++k, ++row) {
        const double rowGain = rows.dot[row] / rows.reference[row];
        const double columnGain = columns.dot[k] / columns.reference[k];
        if (rowGain > 0 && columnGain > 0)
            scales[k] = ratioOrOne(static_cast<float>(std::sqrt(columnGain)), static_cast<float>(std::sqrt(rowGain)));
        before += squaredError(rows, row, 1) + squaredError(columns, k, 1);
        after += squaredError(rows, row, scales[k]) + squaredError(columns, k, 1.0 / scales[k]);
    }
    return after < kMostErrorLeftByRows * before ? scales : Scales();
}

Scales storedScales(const Fold& fold, const std::stop_token& stop) {
    const auto inputs = static_cast<size_t>(fold.consumer.reference.shape().value().back());
    const auto read = [&](const Operand& own) { return own.isDecodable() ? readVector(own, stop) : Scales(inputs, 1); };
    Scales scales = read(fold.producer.candidate);
    const Scales theirs = read(fold.producer.reference);
    if (scales.size() != inputs || theirs.size() != inputs || scales == theirs)
        return {};
    std::ranges::transform(scales, theirs, scales.begin(), ratioOrOne);
    return scales;
}

const Scales& scalesOf(const FoldPtr& fold, const std::stop_token& stop, bool isConsumer = false) {
    static const Scales none;
    const auto isFolded = [&](const FoldPtr& other) { return !scalesOf(other, stop).empty(); };
    if (!fold || (!fold->evidence.empty() && std::ranges::none_of(fold->evidence, isFolded)))
        return none;
    // Each job starts with its own layer, so that two threads share the work.
    if (fold->source == Fold::Source::Rows && isConsumer)
        consumerColumns(*fold, stop);
    return fold->scales.get([&] {
        return fold->source == Fold::Source::Norm   ? scalesOfNorm(*fold, stop)
               : fold->source == Fold::Source::Rows ? scalesOfRows(*fold, stop)
                                                    : storedScales(*fold, stop);
    });
}

/// Without the rounding of multiplying by a quotient.
MatrixPtr restoredNorm(const Fold& fold, const Scales& scales, const std::stop_token& stop) {
    std::vector<float> values = readVector(fold.producer.candidate, stop);
    const std::vector<float> original = readVector(fold.producer.reference, stop);
    for (size_t k = 0; k < values.size(); ++k)
        values[k] = scales[k] == 1 ? values[k] : original[k];
    return held(std::move(values));
}

MatrixPtr withOutputsRestored(const Operand& operand, MatrixPtr matrix, const Scales& scales,
                              const std::stop_token& stop) {
    const Fold& fold = *operand.folding.ofOutputs;
    if (fold.source == Fold::Source::Norm && operand.weight == fold.producer.candidate.weight)
        return restoredNorm(fold, scales, stop);
    const Extent extent = matrix->extent();
    const bool hasColumnPerOutput = extent.rows == 1 || operand.folding.isTransposed;
    Scales factors(static_cast<size_t>(hasColumnPerOutput ? extent.cols : extent.rows), 1);
    std::ranges::copy_backward(scales, factors.end());
    return (hasColumnPerOutput ? columnsTimes : rowsTimes)(std::move(matrix), held(std::move(factors)));
}

} // namespace

OpenOperand openUnfolded(const Operand& operand, const std::stop_token& stop) {
    const Folding& folding = operand.folding;
    MatrixPtr matrix = operand.open();
    Steps steps;
    if (const Scales& scales = scalesOf(folding.ofInputs, stop, true); !scales.empty()) {
        matrix = (folding.isTransposed ? rowsOver : columnsOver)(matrix, held(scales));
        steps.push_back({Step::Kind::InputsUnfolded, folding.ofInputs->name});
    }
    if (const Scales& scales = scalesOf(folding.ofOutputs, stop); !scales.empty()) {
        matrix = withOutputsRestored(operand, matrix, scales, stop);
        steps.push_back({Step::Kind::OutputsUnfolded});
    }
    return {matrix, steps};
}

} // namespace ql
