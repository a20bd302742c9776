#include "engine/analysis/diagnosis/wild_weight.h"

#include "engine/analysis/diagnosis/compensation.h"

#include <cmath>

namespace ql {
namespace {

constexpr double kLeastSteps = 6;

/// GPTQ passes its errors on to whole inputs, and most of all in rows with large weights. So a weight that it has moved
/// far has company in its input or in its row.
bool hasCompany(const WeightError& wild, const Survey& survey) {
    constexpr double kLeastOverAverage = 2; // of their squared errors
    const double own = std::pow(wild.magnitude(), 2);
    const auto standsOut = [&](const PartGrid& lines) {
        return lines.at(wild.row, wild.col).error - own >
               kLeastOverAverage * (survey.total.error - own) / static_cast<double>(lines.size());
    };
    return standsOut(survey.columns) || standsOut(survey.rows);
}

/// The RMS error of the weight's row, outside its group.
double errorInRestOfRow(const WeightError& weight, const Survey& survey, const PartSums& group, int64_t groupSize) {
    const int64_t others = survey.rows.rectOf(0).area() - groupSize;
    const double error = std::max(0.0, survey.rows.at(weight.row, 0).error - group.error);
    return others > 0 ? std::sqrt(error / static_cast<double>(others)) : 0;
}

} // namespace

std::optional<double> stepsOfWildWeight(const WeightError& weight, const MatrixPair& pair, const Survey& survey,
                                        const Expectation& expectation, const std::stop_token& stop) {
    const Scheme& scheme = expectation.scheme;
    if (weight.mayBeClipped())
        return std::nullopt;
    // Six steps, and nearly half the range of its group. That is at least about the size of a weight of its row.
    const double leastSteps = std::max(kLeastSteps, 0.9 / stepOf(scheme, 1));
    const double sizeInRow = rmsOfRow(survey, weight.row);
    if (!std::isfinite(weight.magnitude()) ||
        weight.magnitude() < std::max(leastSteps * stepOf(scheme, sizeInRow), leastSteps * expectation.negligibleError))
        return std::nullopt;

    const Patch group(pair.reference, groupAround(weight, scheme, pair.extent().cols), stop);
    double step = std::max(expectation.leastStep, stepOf(scheme, peakOf(group.values())));
    if (weight.magnitude() < leastSteps * step)
        return std::nullopt;
    // Shuffled groups have another scale than their neighbours suggest.
    if (const auto coding = Patch(pair.candidate, {weight.row, weight.col, 1, 1}, stop).coding(0, 0);
        coding && scheme.hasGroupIndex)
        step = std::max<double>(step / 2, std::abs(coding->scale));
    if (weight.magnitude() < leastSteps * step)
        return std::nullopt;
    // To be wild, it has to stand alone. Where its whole group or row has moved, the tests of those decide.
    const Patch stored(pair.candidate, group.rect(), stop);
    const double ofRow = errorInRestOfRow(weight, survey, sumsOf(group.values(), stored.values()), group.rect().area());
    if (weight.magnitude() < kLeastSteps * ofRow ||
        isClippedWithItsGroup(weight, scheme, group.values(), stored.values()))
        return std::nullopt;
    if (hasCompany(weight, survey) &&
        (takesUpErrors(pair, weight.col, scheme, stop) || isCompensated(pair, scheme, stop)))
        return std::nullopt;
    return weight.magnitude() / step;
}

} // namespace ql
