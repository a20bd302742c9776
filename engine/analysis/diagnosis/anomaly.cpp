#include "engine/analysis/diagnosis/anomaly.h"

#include "engine/analysis/diagnosis/compensation.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace ql {
namespace {

/// Fewer weights than this have no gain to speak of.
constexpr int64_t kLeastWeights = 16;
constexpr int64_t kInputsInRun = 32;
/// Error that is unrelated to the weights moves a gain by chance. This many standard deviations of that are allowed.
constexpr double kDeviations = 5;
/// However coarse the format, a part that keeps less than 0.3 of itself is lost.
constexpr double kMostGainLost = 0.7;
/// One bit's worth.
constexpr double kMostErrorOverRounding = 2;
/// A part whose error is no more than this multiple of its peers' does no more harm than they do.
constexpr double kLikePeers = 1.25;
/// Only up to this multiple of its peers' error is a part's own taken for chance, or more garbage would excuse more.
constexpr double kMostChanceOverPeers = 10;

double square(double value) {
    return value * value;
}

/// The standard deviation of the gain, if an error of this mean square per weight is unrelated to the weights.
double chanceOfGain(const PartSums& sums, double meanSquaredResidual) {
    return sums.reference > 0 ? std::sqrt(meanSquaredResidual / sums.reference) : HUGE_VAL;
}

/// Weights that are too small for their step can vanish, or in a format without a zero can grow.
double allowanceFor(const Rounding& rounding, double gainTolerance) {
    constexpr double kMostlyUnresolved = 0.8;
    return rounding.unresolved > kMostlyUnresolved
               ? HUGE_VAL
               : std::max(std::min(gainTolerance, kMostGainLost), 1.2 * rounding.unresolved);
}

double lowerQuartile(std::vector<double>& values) {
    const auto quartile = values.begin() + std::ssize(values) / 4;
    std::ranges::nth_element(values, quartile);
    return *quartile;
}

double meanSquaredErrorOf(const Anomaly& anomaly) {
    return anomaly.total().error / static_cast<double>(anomaly.weights());
}

/// It has next to no error but its gain.
bool isCleanMultiple(const PartSums& sums) {
    return sums.residual() < std::max(sums.reference, sums.candidate()) / 4;
}

/// Tuned methods clip large weights on purpose, and one such weight can be most of its row or input. So what the part's
/// worst weight has lost is no evidence, if it may be clipped.
double gainWithoutClipping(const Rect& rect, const PartSums& sums, const Survey& survey) {
    const auto worst = std::ranges::find_if(
        survey.largestErrors, [&](const WeightError& weight) { return rect.contains({weight.row, weight.col, 1, 1}); });
    if (sums.gain() >= 1 || worst == survey.largestErrors.end() || !worst->mayBeClipped())
        return sums.gain();
    const double lost = double{worst->reference} * (worst->reference - worst->candidate) / sums.reference;
    return std::clamp(sums.gain() + lost, sums.gain(), 1.0);
}

void raiseTo(Anomaly::Part& part, Symptom symptom, double excess) {
    if (excess > part.excess) {
        part.symptom = symptom;
        part.excess = excess;
    }
}

} // namespace

PartSums Anomaly::total() const {
    PartSums sums;
    for (const Part& part : parts)
        sums.merge(part.sums);
    return sums;
}

int64_t Anomaly::weights() const {
    int64_t count = 0;
    for (const Part& part : parts)
        count += part.rect.area();
    return count;
}

const Anomaly::Part& Anomaly::worst() const {
    return *std::ranges::max_element(parts, {}, &Part::excess);
}

Judge::Judge(const Survey& survey, MatrixPair pair, const Expectation& expectation, const std::stop_token& stop)
    : m_survey(survey), m_pair(std::move(pair)), m_expectation(expectation), m_stop(stop),
      m_rounding(m_pair.reference, expectation, stop) {}

std::optional<Anomaly> Judge::findAnomaly() {
    if (m_survey.total.error == 0)
        return std::nullopt;
    if (m_survey.extent.rows == 1 || m_survey.total.isZeroed())
        return judgeWhole();
    // Damaged rows also show in every input, and the reverse, but there they are mixed with sound weights.
    std::optional<Anomaly> found = judgeParts(m_survey.rows, Region::Kind::Rows);
    if (std::optional<Anomaly> inputs = judgeInputs();
        inputs && (!found || meanSquaredErrorOf(*inputs) > meanSquaredErrorOf(*found)))
        found = std::move(inputs);
    // Lines say more, so tiles must be clearly closer.
    if (std::optional<Anomaly> tiles = judgeParts(m_survey.tiles, Region::Kind::Blocks);
        tiles && (!found || meanSquaredErrorOf(*tiles) > 2 * meanSquaredErrorOf(*found)))
        found = std::move(tiles);
    return found ? found : judgeWhole();
}

/// Nothing if next to no part is left to compare with, which makes it a matter of the whole.
std::optional<Judge::Peers> Judge::peersIn(const PartGrid& grid) const {
    std::vector<double> errors;
    std::vector<double> relativeErrors;
    size_t lost = 0;
    const auto weights = static_cast<double>(grid.rectOf(0).area());
    for (size_t index = 0; index < grid.size(); ++index) {
        const PartSums& sums = grid[index];
        if (sums.reference > 0 && std::abs(sums.gain() - 1) < 0.5) {
            errors.push_back(sums.error / weights);
            relativeErrors.push_back(sums.error / sums.reference);
        } else if (sums.reference > 0 && !sums.isZeroed()) {
            ++lost;
        }
    }
    if (lost > 15 * errors.size())
        return std::nullopt;
    return errors.empty() ? Peers() : Peers{lowerQuartile(errors), std::sqrt(lowerQuartile(relativeErrors))};
}

Anomaly::Part Judge::judgePart(const Rect& rect, const PartSums& sums, const Peers& peers,
                               const Rounding& rounding) const {
    Anomaly::Part part{.rect = rect, .sums = sums, .expectedError = rounding.relativeError};
    const auto weights = static_cast<double>(rect.area());
    const double meanSquaredError = sums.error / weights;
    if (meanSquaredError <=
        std::max(square(kLikePeers) * peers.meanSquaredError, square(m_expectation.negligibleError)))
        return part;

    const double usualError = std::max(rounding.relativeError, peers.relativeError);
    const double residual = sums.residual() / weights;
    const double usualResidual = std::max(peers.meanSquaredError, square(m_expectation.usualError) * meanSquare());
    const double chance = chanceOfGain(sums, std::min(residual, square(kMostChanceOverPeers) * usualResidual));
    // Where one weight is most of a part, what becomes of that weight alone moves the gain as it moves the rest.
    const double leverage =
        rounding.largestShare > 0 ? rounding.largestShare * std::sqrt(sums.residual() / sums.reference) : 0;
    raiseTo(part, Symptom::WrongGain,
            std::abs(gainWithoutClipping(rect, sums, m_survey) - 1) /
                (allowanceFor(rounding, 2 * usualError) + kDeviations * chance + leverage));

    // Large garbage can have any gain. But it shows nothing of the reference, and is more than the scales can give.
    const bool showsReference = sums.gain() > 3 * chanceOfGain(sums, residual);
    if (!showsReference && sums.candidate() / weights > std::max(rounding.reach, 4 * meanSquare()))
        raiseTo(part, Symptom::ExcessError, 2 * Diagnosis::kBeyondDoubt);
    // No method adds error to a plain value on purpose.
    if (!m_expectation.scheme.quantized)
        raiseTo(part, Symptom::ExcessError,
                sums.relativeError() /
                    (kMostErrorOverRounding * std::max(rounding.relativeError, 4 * peers.relativeError)));
    return part;
}

std::optional<Anomaly> Judge::judgeParts(const PartGrid& grid, Region::Kind kind) {
    // Nearly every part of a sound tensor passes this, which needs no peers.
    const double usual = m_expectation.usualError;
    const double mostGainOff = std::min(2 * usual, kMostGainLost);
    const double mostError = square(m_expectation.scheme.quantized ? 1 : kMostErrorOverRounding * usual);
    std::vector<size_t> suspects;
    for (size_t index = 0; index < grid.size(); ++index) {
        const PartSums& sums = grid[index];
        if (std::abs(sums.dot - sums.reference) > mostGainOff * sums.reference ||
            sums.error > mostError * sums.reference)
            suspects.push_back(index);
    }
    const std::optional<Peers> peers = suspects.empty() || grid.size() == 1 ? std::nullopt : peersIn(grid);
    if (!peers)
        return std::nullopt;

    Anomaly anomaly{kind, {}};
    for (const size_t index : suspects) {
        const Rect rect = grid.rectOf(index);
        // The reference is read only for a part that the usual rounding does not explain.
        if (rect.area() < kLeastWeights || judgePart(rect, grid[index], *peers, {usual}).excess <= 1)
            continue;
        if (const Anomaly::Part part = judgePart(rect, grid[index], *peers, m_rounding.of(rect)); part.excess > 1)
            anomaly.parts.push_back(part);
    }
    return anomaly.parts.empty() ? std::nullopt : std::optional(std::move(anomaly));
}

/// True for a loss in inputs that share their scale with one that was kept well.
bool Judge::wasGivenUp(const Anomaly::Part& inputs) const {
    // A lattice quantizer also flips signs in the inputs that matter least.
    const bool isLoss = inputs.symptom == Symptom::WrongGain && inputs.sums.gain() > -0.5 && inputs.sums.gain() < 1;
    if (!m_expectation.favoursInputs || !isLoss)
        return false;
    const int64_t length = groupLength(m_expectation.scheme, m_survey.extent.cols);
    const int64_t end = std::min(roundUp(inputs.rect.endCol(), length), m_survey.extent.cols);
    for (int64_t input = inputs.rect.col / length * length; input < end; ++input) {
        const PartSums& sums = m_survey.columns.at(0, input);
        if (sums.reference > 0 && sums.relativeError() < inputs.sums.relativeError() / 2)
            return true;
    }
    return false;
}

/// GPTQ leaves its errors in the inputs that matter least. One of those can end as noise of many times the usual size
/// of a weight, so in such a tensor a single input only counts if it is a clean multiple of the reference, or absurd.
bool Judge::mayHoldCompensation(const Anomaly::Part& input) {
    constexpr double kAbsurd = 50; // times the tensor's root mean square
    const PartSums& sums = input.sums;
    if (isCleanMultiple(sums) ||
        sums.candidate() > square(kAbsurd) * meanSquare() * static_cast<double>(input.rect.area()))
        return false;
    if (!m_isCompensated)
        m_isCompensated = isCompensated(m_pair, m_expectation.scheme, m_stop);
    return *m_isCompensated;
}

/// Single inputs say where the damage is, and runs of them show what is too slight or too noisy to show in one.
std::optional<Anomaly> Judge::judgeInputs() {
    const PartGrid& inputs = m_survey.columns;
    const PartGrid inRuns = inputs.pooled({inputs.part().rows, inputs.part().cols * kInputsInRun});
    std::optional<Anomaly> single = judgeParts(inputs, Region::Kind::Columns);
    std::optional<Anomaly> runs = judgeParts(inRuns, Region::Kind::Columns);
    const auto leaveOut = [](std::optional<Anomaly>& found,
                             const std::function<bool(const Anomaly::Part&)>& isExcused) {
        if (found)
            std::erase_if(found->parts, isExcused);
        if (found && found->parts.empty())
            found.reset();
    };
    leaveOut(runs, [&](const Anomaly::Part& part) { return wasGivenUp(part); });
    leaveOut(single, [&](const Anomaly::Part& part) { return wasGivenUp(part) || mayHoldCompensation(part); });
    if (!single || !runs)
        return single ? single : runs;
    // What the single ones leave out is sound if it has much less error per weight than they have.
    const double errorLeft = runs->total().error - single->total().error;
    const auto weightsLeft = static_cast<double>(runs->weights() - single->weights());
    if (weightsLeft > 0 && errorLeft / weightsLeft > meanSquaredErrorOf(*single) / 2)
        return runs;
    for (Anomaly::Part& part : single->parts) // so that more of them never make it milder
        part.excess = std::max(part.excess, runs->worst().excess);
    return single;
}

/// As a share of the tensor's root mean square. GPTQ has no error to pass on to the first input that it rounds.
double Judge::leastErrorOfAnInput() const {
    if (!m_expectation.scheme.quantized || m_survey.extent.rows < kLeastWeights)
        return m_survey.total.relativeError();
    double least = m_survey.total.error / static_cast<double>(m_survey.columns.size());
    for (size_t input = 0; input < m_survey.columns.size(); ++input) {
        if (const PartSums& sums = m_survey.columns[input]; sums.reference > 0)
            least = std::min(least, sums.error);
    }
    return std::sqrt(least / (m_survey.total.reference / static_cast<double>(m_survey.columns.size())));
}

Anomaly::Part Judge::judgeWhole(const Rounding& rounding) const {
    const PartSums& sums = m_survey.total;
    const double error = rounding.relativeError;
    Anomaly::Part whole{.rect = Rect::covering(m_survey.extent), .sums = sums, .expectedError = error};
    const auto weights = static_cast<double>(whole.rect.area());
    if (sums.error / weights <= square(m_expectation.negligibleError))
        return whole;
    // The least squared error comes with a gain of 1 - error², and clipping takes a little more.
    const double allowance = allowanceFor(rounding, error + 1.5 * square(error));
    raiseTo(whole, Symptom::WrongGain,
            std::abs(sums.gain() - 1) / (allowance + kDeviations * chanceOfGain(sums, sums.residual() / weights)));
    const double leastError = sums.reference > 0 ? leastErrorOfAnInput() : HUGE_VAL;
    if (const double excess = leastError / (kMostErrorOverRounding * error); whole.excess <= 1)
        raiseTo(whole, Symptom::ExcessError, excess);
    else
        whole.excess = std::max(whole.excess, excess);
    return whole;
}

std::optional<Anomaly> Judge::judgeWhole() {
    if (judgeWhole({m_expectation.usualError}).excess <= 1)
        return std::nullopt;
    const Anomaly::Part whole = judgeWhole(roundingOfWhole());
    if (whole.excess <= 1 || (whole.symptom == Symptom::WrongGain && isOnlyClipped(whole.expectedError)))
        return std::nullopt;
    return Anomaly{Region::Kind::Whole, {whole}};
}

/// auto-round clips by a share of each group's range, whatever the width. At 8 bits that can be many times the error of
/// rounding, and takes from the gain. Unlike a wrong scale, it leaves all other weights right.
bool Judge::isOnlyClipped(double roundingError) const {
    constexpr double kMostUnexplained = 0.1; // of a group's squared error
    const PartSums& sums = m_survey.total;
    const double lostGain = 1 - sums.gain();
    const bool isUneven = lostGain > 0 && square(lostGain) < sums.residual() / sums.reference;
    const auto isClipped = [&](const WeightError& weight) {
        const Patch reference(m_pair.reference, groupAround(weight, m_expectation.scheme, m_survey.extent.cols),
                              m_stop);
        const Patch candidate(m_pair.candidate, reference.rect(), m_stop);
        return weight.mayBeClipped() && errorBeyondClipping(reference.values(), candidate.values()) <
                                            kMostUnexplained * sumsOf(reference.values(), candidate.values()).error;
    };
    return m_expectation.scheme.quantized && isUneven &&
           leastErrorOfAnInput() <= kMostErrorOverRounding * roundingError && !m_survey.largestErrors.empty() &&
           std::ranges::all_of(m_survey.largestErrors, isClipped);
}

std::optional<Anomaly> Judge::judgeGroupOf(const WeightError& weight) {
    const Scheme& scheme = m_expectation.scheme;
    const Rect group = groupAround(weight, scheme, m_survey.extent.cols);
    const double sizeInRow = rmsOfRow(m_survey, weight.row);
    // Nearly every sound tensor ends here, with nothing read: its worst weight is within two steps of a usual group.
    if (group.cols < kLeastWeights || m_expectation.favoursInputs || weight.mayBeClipped() ||
        !(weight.magnitude() > 2 * stepOf(scheme, 3 * sizeInRow)))
        return std::nullopt;
    const Patch reference(m_pair.reference, group, m_stop);
    const Patch candidate(m_pair.candidate, reference.rect(), m_stop);
    if (isClippedWithItsGroup(weight, scheme, reference.values(), candidate.values()))
        return std::nullopt;
    PartSums others; // the weight was picked for its error, and so is no evidence
    for (int64_t col = 0; col < reference.rect().cols; ++col) {
        if (group.col + col != weight.col)
            others.add(reference.at(0, col), candidate.at(0, col));
    }
    if (!isCleanMultiple(others) || std::abs(others.gain() - 1) < kMostGainLost)
        return std::nullopt;
    const PartSums sums = sumsOf(reference.values(), candidate.values());
    const Anomaly::Part part =
        judgePart(reference.rect(), sums, peersIn(m_survey.rows).value_or(Peers()), m_rounding.of(reference.rect()));
    const bool isDamaged = part.excess > 1 && part.symptom == Symptom::WrongGain;
    return isDamaged ? std::optional(Anomaly{Region::Kind::Blocks, {part}}) : std::nullopt;
}

} // namespace ql
