#include "engine/analysis/diagnosis/examination.h"

#include "engine/analysis/delta.h"
#include "engine/analysis/diagnosis/neighbours.h"
#include "engine/analysis/diagnosis/wild_weight.h"
#include "engine/core/name_tables.h"
#include "engine/matrix/arithmetic.h"
#include "engine/matrix/held.h"
#include "engine/matrix/scaled.h"
#include "engine/matrix/transposed.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

/// Damaged lines are set aside and the rest is judged again, so many times.
constexpr int kMostRounds = 3;

/// The spacing of a float's subnormal values.
double subnormalStepOf(const Scheme& scheme) {
    const int exponentBits = scheme.bits - 1 - scheme.mantissaBits;
    return std::ldexp(1, 2 - (1 << (exponentBits - 1)) - scheme.mantissaBits);
}

/// All that needs no weights.
Expectation expectationOf(const Scheme& scheme, const Steps& steps, Extent extent) {
    // Scales are kept in half precision, and the K-quants divide theirs by 4,096. That leaves steps of 2.4e-4.
    constexpr double kBelowHalfPrecisionScales = 7e-5;
    constexpr double kBelowAnyWeight = 1e-7;
    const auto has = [&](Step::Kind kind) { return hasStep(steps, kind); };
    Expectation expectation{.scheme = scheme,
                            .usualError = usualErrorOf(scheme, extent.cols),
                            .negligibleError = scheme.quantized ? kBelowHalfPrecisionScales : kBelowAnyWeight,
                            .leastStep = !scheme.quantized && scheme.mantissaBits > 0 ? subnormalStepOf(scheme) : 0,
                            .isRotated = has(Step::Kind::HadamardUndone) || has(Step::Kind::ConvRotUndone),
                            // From 4 bits on, an importance matrix only chooses among scales that serve every weight.
                            .favoursInputs = has(Step::Kind::InputsUnfolded) || has(Step::Kind::TimesPreQuantScale) ||
                                             (scheme.layout == Layout::Ggml && scheme.bits < 4)};
    if (has(Step::Kind::NormPlusOne) || has(Step::Kind::ExpOfALog)) // it was rounded in its other form, near 1
        expectation.negligibleError = 0x1p-7;
    if (has(Step::Kind::OutputsUnfolded) && extent.rows == 1) // a bias, unfolded by scales that are estimates
        expectation.usualError = std::max(expectation.usualError, 0.02);
    return expectation;
}

class Examination {
public:
    Examination(const Setting& setting, CandidateId candidate, const Entry& entry, Survey survey)
        : m_setting(setting), m_candidate(candidate), m_entry(entry), m_operand(setting.job().candidates[candidate]),
          m_isTransposed(isStoredTransposed(m_operand)), m_pair(openUpright(setting.job(), candidate, setting.stop)),
          m_survey(m_isTransposed ? survey.transposed() : std::move(survey)),
          m_expectation(expectationOf(m_operand.scheme(), entry.steps, m_pair.extent())) {}

    std::vector<Diagnosis> run() && {
        allowForSharedScale();
        std::optional<Anomaly> anomaly = judge().findAnomaly();
        if (allowForAdapter(anomaly.has_value()))
            anomaly = judge().findAnomaly();
        for (int round = 1; anomaly && explain(*anomaly); ++round)
            anomaly = round < kMostRounds ? judge().findAnomaly() : judge().judgeWhole();
        if (!anomaly) {
            if (!findWildWeight())
                findDamagedGroup();
            findLostSpread();
            explainLargeError();
        }
        return std::move(m_found);
    }

private:
    [[nodiscard]] Judge judge() const { return {m_survey, m_pair, m_expectation, m_setting.stop}; }

    /// What an adapter changes is no error, however much of it was merged. Returns true if it was added to the
    /// reference.
    bool allowForAdapter(bool hasAnomaly) {
        const Job& job = m_setting.job();
        if (!job.adapter || m_entry.delta->squared <= 0)
            return false;
        // A change that is lost in the rounding is not worth a second reading.
        const auto isWild = [&](const WeightError& weight) {
            return stepsOfWildWeight(weight, m_pair, m_survey, m_expectation, m_setting.stop).has_value();
        };
        if (!hasAnomaly && std::ranges::none_of(m_survey.largestErrors, isWild))
            return false;
        const MatrixPtr delta = openDelta(*job.adapter, &job.reference, m_setting.pool, m_setting.stop);
        const auto retained = static_cast<float>(m_entry.delta->dot / m_entry.delta->squared);
        if (!std::isfinite(retained))
            return false;
        m_pair.reference = plus(m_pair.reference, m_isTransposed ? transposed(delta) : delta, retained);
        m_survey = surveyOf(m_pair, m_setting.stop);
        return true;
    }

    /// One scale for many rows follows a weight that may be anywhere. It is believed only as far as the reference could
    /// need it, or a scale that is wrong would excuse itself.
    void allowForSharedScale() {
        const Scheme& scheme = m_expectation.scheme;
        if (!scheme.quantized || scheme.groupSize || scheme.blockLength > 0 || m_expectation.isRotated)
            return;
        const std::optional<Coding> coding = Patch(m_pair.candidate, {0, 0, 1, 1}, m_setting.stop).coding(0, 0);
        if (!coding || !std::isfinite(coding->scale))
            return;
        double mostPeak = 0;
        for (size_t row = 0; row < m_survey.rows.size(); ++row)
            mostPeak = std::max(mostPeak, std::sqrt(m_survey.rows[row].reference));
        const double step = std::abs(coding->scale) * (scheme.mantissaBits > 0 ? subnormalStepOf(scheme) : 1);
        m_expectation.leastStep = std::min(step, stepOf(scheme, mostPeak));
    }

    /// Records it. Returns true if its lines were set aside, so that the rest has to be judged.
    bool explain(Anomaly anomaly) {
        const auto isZeroed = [](const Anomaly::Part& part) { return part.sums.isZeroed(); };
        if (std::ranges::any_of(anomaly.parts, isZeroed)) {
            std::erase_if(anomaly.parts, std::not_fn(isZeroed));
            record(anomaly, {.cause = areDeadInputs(anomaly) ? Cause::DeadInputs : Cause::Zeroed, .isLocal = true});
        } else if (const std::optional<Explanation> cause = testCauses(anomaly)) {
            record(anomaly, *cause);
            if (!cause->isLocal) // it has left all of it sound
                return false;
        } else if (!recordAsWildWeight(anomaly)) {
            record(anomaly, {.isLocal = true});
        }
        return setAside(anomaly);
    }

    [[nodiscard]] Suspect suspectOf(const Anomaly& anomaly) const {
        return {m_pair, m_expectation, anomaly, m_survey.total, m_setting.stop};
    }

    [[nodiscard]] bool hasWrapped(const Anomaly& anomaly) const {
        return m_entry.hasProblem(Problem::Kind::DoubtfulWeights) && !m_survey.largestErrors.empty() &&
               hasWrappedZeroPoints(suspectOf(anomaly), m_survey.largestErrors.front());
    }

    [[nodiscard]] std::optional<Explanation> testCauses(const Anomaly& anomaly) const {
        if (m_survey.total.reference == 0)
            return std::nullopt;
        if (hasWrapped(anomaly))
            return Explanation{Cause::WrappedZeroPoints};
        std::optional<Explanation> found =
            findCause(suspectOf(anomaly), lookAlikesOf(m_setting.comparison.jobs(), m_setting.tensor, m_candidate));
        const Cause cause = found ? found->cause : Cause::Unknown;
        const bool hasInputFactors = cause == Cause::InputsScaled || cause == Cause::InputsAndOutputsScaled;
        const bool hasOutputFactors = cause == Cause::OutputsScaled || cause == Cause::InputsAndOutputsScaled ||
                                      (!found && m_pair.extent().rows == 1);
        std::optional<TensorId> partner;
        for (const Axis axis : {Axis::Outputs, Axis::Inputs}) {
            if (axis == Axis::Inputs ? !hasInputFactors : !hasOutputFactors)
                continue;
            partner = findUnknownFold(axis);
            if (!partner)
                return found;
        }
        return partner ? Explanation{.cause = Cause::UnknownFold, .other = m_setting.comparison.jobs()[*partner].name}
                       : found;
    }

    /// A fold that the tables know has been undone already, so factors that are left there are a fault.
    [[nodiscard]] std::optional<TensorId> findUnknownFold(Axis axis) const {
        if (hasStep(m_entry.steps, axis == Axis::Inputs ? Step::Kind::InputsUnfolded : Step::Kind::OutputsUnfolded))
            return std::nullopt;
        return findFoldPartner(m_setting.comparison.jobs(), m_setting.tensor, m_candidate, axis, m_setting.stop);
    }

    /// GPTQ zeroes an input that was 0 for all of its calibration. Behind a ReLU that can be most; elsewhere it takes a
    /// norm whose weight is 0. Unlike damage, they are scattered.
    [[nodiscard]] bool areDeadInputs(const Anomaly& zeroed) const {
        constexpr int64_t kLeastDamagedRun = 4; // of neighbouring inputs: one word of 8-bit codes
        const Layout layout = m_expectation.scheme.layout;
        const bool mayBeGptq =
            layout == Layout::Gptq || layout == Layout::CompressedIntegers || layout == Layout::ScaledInt8;
        if (!mayBeGptq || zeroed.kind != Region::Kind::Columns)
            return false;
        const double share = static_cast<double>(zeroed.weights()) / static_cast<double>(m_pair.extent().area());
        if (m_setting.comparison.reference()->checkpoint().config.usesRelu &&
            NameTables::builtIn().afterActivation.matches(m_setting.job().name))
            return share < 0.9;
        int64_t run = 0;
        int64_t end = -1;
        for (const Anomaly::Part& part : zeroed.parts) {
            run = (part.rect.col == end ? run : 0) + part.rect.cols;
            end = part.rect.endCol();
            if (run >= kLeastDamagedRun)
                return false;
        }
        return share <= 0.02;
    }

    /// Zeroes its lines on both sides.
    bool setAside(const Anomaly& anomaly) {
        const bool isOfRows = anomaly.kind == Region::Kind::Rows;
        if ((!isOfRows && anomaly.kind != Region::Kind::Columns) || m_survey.rows.part().rows > 1)
            return false;
        std::vector<float> factors(static_cast<size_t>(isOfRows ? m_pair.extent().rows : m_pair.extent().cols), 1);
        for (const Anomaly::Part& part : anomaly.parts)
            std::fill_n(factors.begin() + (isOfRows ? part.rect.row : part.rect.col),
                        isOfRows ? part.rect.rows : part.rect.cols, 0.0F);
        const MatrixPtr mask = held(std::move(factors));
        for (MatrixPtr* side : {&m_pair.reference, &m_pair.candidate})
            *side = (isOfRows ? rowsTimes : columnsTimes)(*side, mask);
        m_survey = surveyOf(m_pair, m_setting.stop);
        return true;
    }

    [[nodiscard]] WeightError asStored(WeightError weight) const {
        if (m_isTransposed)
            std::swap(weight.row, weight.col);
        return weight;
    }

    [[nodiscard]] Region regionOf(const Anomaly& anomaly) const {
        Region region{anomaly.kind, std::ssize(anomaly.parts), anomaly.parts.front().rect};
        if (anomaly.kind == Region::Kind::Rows)
            region.count = anomaly.weights() / m_pair.extent().cols;
        else if (anomaly.kind == Region::Kind::Columns)
            region.count = anomaly.weights() / m_pair.extent().rows;
        if (m_isTransposed && (region.kind == Region::Kind::Rows || region.kind == Region::Kind::Columns))
            region.kind = region.kind == Region::Kind::Rows ? Region::Kind::Columns : Region::Kind::Rows;
        region.first = m_isTransposed ? region.first.transposed() : region.first;
        return region;
    }

    /// The largest error, if it lies in the anomaly.
    [[nodiscard]] std::optional<WeightError> worstWeightIn(const Anomaly& anomaly) const {
        for (const WeightError& weight : m_survey.largestErrors) {
            const auto holdsIt = [&](const Anomaly::Part& part) {
                return part.rect.contains({weight.row, weight.col, 1, 1});
            };
            if (std::isfinite(weight.magnitude()) && std::ranges::any_of(anomaly.parts, holdsIt))
                return weight;
        }
        return std::nullopt;
    }

    void record(const Anomaly& anomaly, const Explanation& explanation) {
        const bool isLocal = explanation.isLocal && anomaly.kind != Region::Kind::Whole;
        const PartSums sums = isLocal ? anomaly.total() : m_survey.total;
        const Anomaly::Part& worst = anomaly.worst();
        const std::optional<WeightError> weight = isLocal ? worstWeightIn(anomaly) : std::nullopt;
        m_found.push_back({.symptom = worst.symptom,
                           .cause = explanation.cause,
                           .region = isLocal ? regionOf(anomaly) : Region(),
                           .gain = sums.gain(),
                           .error = sums.relativeError(),
                           .expectedError = worst.expectedError,
                           .excess = worst.excess,
                           .amount = explanation.amount,
                           .other = explanation.other,
                           .weight = weight ? std::optional(asStored(*weight)) : std::nullopt});
    }

    bool recordIfWild(const WeightError& weight, double excess) {
        const std::optional<double> steps = stepsOfWildWeight(weight, m_pair, m_survey, m_expectation, m_setting.stop);
        if (steps)
            m_found.push_back(
                {.symptom = Symptom::WildWeight, .excess = excess, .amount = *steps, .weight = asStored(weight)});
        return steps.has_value();
    }

    /// If one weight is nearly all of an anomaly, it says more than its row does.
    bool recordAsWildWeight(const Anomaly& anomaly) {
        const std::optional<WeightError> weight = worstWeightIn(anomaly);
        return weight && std::pow(weight->magnitude(), 2) > 0.8 * anomaly.total().error &&
               recordIfWild(*weight, anomaly.worst().excess);
    }

    /// One group among millions is no more than a warning, and too small to test a cause on.
    void findDamagedGroup() {
        Judge own = judge();
        for (const WeightError& weight : m_survey.largestErrors) {
            if (std::optional<Anomaly> group = own.judgeGroupOf(weight)) {
                group->parts.front().excess = 1;
                record(*group, {.isLocal = true});
                return;
            }
        }
    }

    bool findWildWeight() {
        for (const WeightError& weight : m_survey.largestErrors) {
            if (!recordIfWild(weight, 1))
                continue;
            const Anomaly whole{Region::Kind::Whole,
                                {{.rect = Rect::covering(m_pair.extent()),
                                  .sums = m_survey.total,
                                  .expectedError = m_expectation.usualError}}};
            if (hasWrapped(whole)) {
                m_found.pop_back();
                record(whole, {Cause::WrappedZeroPoints});
            }
            return true;
        }
        return false;
    }

    /// Adding the same to every value of a router's bias changes nothing, so their size says nothing.
    void findLostSpread() {
        constexpr double kMostShareOfSpread = 0.01;
        if (m_pair.extent().rows > 1 || !NameTables::builtIn().routerBiases.matches(m_setting.job().name))
            return;
        const std::vector<float> values = readValues(m_pair.reference, m_setting.stop);
        const double sum = std::reduce(values.begin(), values.end(), 0.0);
        const double spread = m_survey.total.reference - sum * sum / static_cast<double>(values.size());
        // Equal values stay equal, and their spread is only the rounding of these sums.
        if (spread < 1e-6 * m_survey.total.reference &&
            std::ranges::count(values, values.front()) == std::ssize(values))
            return;
        const double share = std::sqrt(m_survey.total.error / std::max(spread, m_survey.total.error));
        if (share > kMostShareOfSpread)
            m_found.push_back({.symptom = Symptom::LostSpread,
                               .error = m_survey.total.relativeError(),
                               .excess = share / kMostShareOfSpread,
                               .amount = share});
    }

    /// A tensor that is sound may still have lost much, for a reason that lies in the reference.
    void explainLargeError() {
        const PartSums& sums = m_survey.total;
        const double usual = m_expectation.usualError;
        if (m_pair.extent().rows == 1 || !m_expectation.scheme.quantized || sums.reference == 0 ||
            sums.relativeError() < std::min(2 * usual, 0.9))
            return;
        Diagnosis diagnosis{.symptom = Symptom::ExcessError,
                            .gain = sums.gain(),
                            .error = sums.relativeError(),
                            .expectedError = usual};
        const double rms = std::sqrt(sums.reference / static_cast<double>(m_pair.extent().area()));
        if (rms < m_expectation.negligibleError) {
            diagnosis.cause = Cause::NearZero;
            diagnosis.amount = rms;
            m_found.push_back(diagnosis);
        } else if (judge().roundingOfWhole().relativeError > std::max(1.5 * usual, sums.relativeError() / 1.5)) {
            diagnosis.cause = Cause::CoarseScales;
            m_found.push_back(diagnosis);
        }
    }

    const Setting& m_setting;
    CandidateId m_candidate;
    const Entry& m_entry;
    const Operand& m_operand;
    bool m_isTransposed;
    MatrixPair m_pair; ///< with a row per output, and without the lines that were set aside
    Survey m_survey;   ///< of that
    Expectation m_expectation;
    std::vector<Diagnosis> m_found;
};

} // namespace

std::vector<Diagnosis> examine(const Setting& setting, CandidateId candidate, const Entry& entry, Survey survey) {
    return Examination(setting, candidate, entry, std::move(survey)).run();
}

} // namespace ql
