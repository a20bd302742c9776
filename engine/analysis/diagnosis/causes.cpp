#include "engine/analysis/diagnosis/causes.h"

#include "engine/analysis/diagnosis/line_order.h"
#include "engine/formats/parts/rotation.h"
#include "engine/matrix/held.h"
#include "engine/matrix/scaled.h"
#include "engine/matrix/transposed.h"

#include <cmath>
#include <numeric>

namespace ql {
namespace {

using Found = std::optional<Explanation>;

Found namedIf(bool isConfirmed, Explanation explanation) {
    return isConfirmed ? Found(std::move(explanation)) : std::nullopt;
}

MatrixPtr linesTimes(const MatrixPtr& matrix, Axis axis, std::vector<float> factors) {
    return (axis == Axis::Inputs ? columnsTimes : rowsTimes)(matrix, held(std::move(factors)));
}

Found testFactor(const Suspect& suspect, const Trial& trial) {
    const double factor = trial.sums().gain();
    return namedIf(trial.confirms(rowsTimes(suspect.pair.reference, held({static_cast<float>(factor)}))),
                   {Cause::Scaled, factor});
}

Found testOffset(const Suspect& suspect, const Trial& trial) {
    const std::vector<float>& reference = trial.reference().values();
    const double offset = std::transform_reduce(reference.begin(), reference.end(), trial.candidate().values().begin(),
                                                0.0, std::plus(), [](double r, double c) { return c - r; }) /
                          static_cast<double>(reference.size());
    std::vector<float> values = readValues(suspect.pair.reference, suspect.stop);
    for (float& value : values)
        value += static_cast<float>(offset);
    return namedIf(trial.confirms(held(std::move(values))), {Cause::Shifted, offset});
}

Found testLookAlikes(const Trial& trial, std::span<const LookAlike> lookAlikes) {
    for (const auto& [name, open] : lookAlikes) {
        if (trial.confirms(open()))
            return Explanation{.cause = Cause::Swapped, .other = name};
    }
    return std::nullopt;
}

Found testTransposition(const Suspect& suspect, const Trial& trial) {
    const Extent extent = suspect.pair.extent();
    return namedIf(extent.rows == extent.cols && trial.confirms(transposed(suspect.pair.reference)),
                   {Cause::Transposed});
}

/// ComfyUI's integer layers say in their description whether they are rotated, and so can say it wrongly.
Found testRotation(const Suspect& suspect, const Trial& trial) {
    if (suspect.expectation.scheme.layout != Layout::ComfyIntegers)
        return std::nullopt;
    constexpr int64_t kLongestRun = 4096;
    for (int64_t run = 4; run <= kLongestRun && suspect.pair.extent().cols % run == 0; run *= 4) {
        if (trial.confirms(convRotated(suspect.pair.reference, run)))
            return Explanation{Cause::Rotated, static_cast<double>(run)};
    }
    return std::nullopt;
}

/// One factor for the suspect lines, as a wrong scale gives.
Found testFactorOfLines(const Suspect& suspect, const Trial& trial, int64_t run) {
    const std::set<int64_t> lines = trial.suspectLines(run);
    PartSums sums;
    for (const int64_t line : lines)
        sums.merge(trial.sumsOf(line));
    // A row that has grown would outweigh all the others, and its rounding does not depend on its size.
    const bool shrinksCandidate = trial.axis() == Axis::Outputs && std::abs(sums.gain()) > 1;
    std::vector<float> factors(static_cast<size_t>(trial.reference().rect().cols), 1);
    for (const int64_t line : lines)
        factors[static_cast<size_t>(line)] = static_cast<float>(shrinksCandidate ? 1 / sums.gain() : sums.gain());
    MatrixPair mended = suspect.pair;
    MatrixPtr& side = shrinksCandidate ? mended.candidate : mended.reference;
    side = linesTimes(side, trial.axis(), std::move(factors));
    return namedIf(trial.confirms(mended), {.cause = Cause::Scaled, .amount = sums.gain(), .isLocal = true});
}

/// Nothing if one is not positive: folding only ever scales.
std::optional<std::vector<float>> factorsOfLines(const Trial& trial) {
    std::vector<float> factors;
    for (int64_t line = 0; line < trial.reference().rect().cols; ++line)
        factors.push_back(static_cast<float>(trial.sumsOf(line).gain()));
    // Rounding may take all of a line that has few weights in the sample, or small ones.
    const auto lost = std::ranges::count_if(factors, [](float factor) { return !(factor > 0); });
    return 32 * lost <= std::ssize(factors) ? std::optional(factors) : std::nullopt;
}

/// A factor for each line, as one side of a fold has.
bool hasFactorPerLine(const Suspect& suspect, const Trial& trial) {
    const std::optional<std::vector<float>> factors = factorsOfLines(trial);
    return factors && trial.confirms(linesTimes(suspect.pair.reference, trial.axis(), *factors));
}

/// A layer between two folds. The inputs' factors are fitted first, and the outputs' to the rows that this left.
bool hasFactorsOnBothSides(const Suspect& suspect, const Trial& ofInputs) {
    const std::optional<std::vector<float>> factors = factorsOfLines(ofInputs);
    if (!factors)
        return false;
    const MatrixPair rest{ofInputs.heldOut(linesTimes(suspect.pair.reference, Axis::Inputs, *factors)),
                          ofInputs.heldOut(suspect.pair.candidate)};
    const Anomaly::Part whole{.rect = Rect::covering(rest.extent()), .sums = surveyOf(rest, suspect.stop).total};
    // Otherwise the inputs' factors are only noise, which the outputs' might happen to cover.
    const MatrixPair before{ofInputs.heldOut(suspect.pair.reference), rest.candidate};
    if (whole.sums.error >= surveyOf(before, suspect.stop).total.error)
        return false;
    const Suspect remainder{rest, suspect.expectation, {Region::Kind::Whole, {whole}}, whole.sums, suspect.stop};
    const Trial ofOutputs(remainder, Axis::Outputs);
    return ofOutputs.isPossible() && hasFactorPerLine(remainder, ofOutputs);
}

/// Calls `stepsOff` with each weight's error in steps of its own scale, and moves the reference by what it returns.
/// Decoders give a scale one weight at a time, so this is for a small patch.
bool isSoundOnceMoved(const Suspect& suspect, const Rect& rect, const std::function<double(double)>& stepsOff) {
    const Patch reference(suspect.pair.reference, rect, suspect.stop);
    const Patch candidate(suspect.pair.candidate, rect, suspect.stop);
    const Extent extent{reference.rect().rows, reference.rect().cols};
    std::vector<float> moved = reference.values();
    for (int64_t col = 0; col < extent.cols; ++col) {
        for (int64_t row = 0; row < extent.rows; ++row) {
            const double scale = candidate.coding(row, col).value_or(Coding()).scale;
            const double error = candidate.at(row, col) - reference.at(row, col);
            moved[static_cast<size_t>(row * extent.cols + col)] +=
                scale == 0 ? 0 : static_cast<float>(scale * stepsOff(error / scale));
        }
    }
    return isSoundAndCloser({held(std::move(moved), extent), held(candidate.values(), extent)},
                            sumsOf(reference.values(), candidate.values()).error, suspect);
}

constexpr Extent kCodedPatch{32, 256};

/// GPTQ's two versions store zero points one apart. There is nothing to fit, only two signs to try.
Found testZeroPoints(const Suspect& suspect) {
    const Rect corner = Rect::covering(kCodedPatch);
    const Rect elsewhere{suspect.pair.extent().rows / 2, 0, kCodedPatch.rows, kCodedPatch.cols};
    for (const double steps : {1, -1}) {
        const auto everyWeight = [steps](double /*error*/) { return steps; };
        if (isSoundOnceMoved(suspect, corner, everyWeight) && isSoundOnceMoved(suspect, elsewhere, everyWeight))
            return Explanation{Cause::ZeroPoints, steps};
    }
    return std::nullopt;
}

Found findCauseInVector(const Suspect& suspect, std::span<const LookAlike> lookAlikes) {
    const Trial trial(suspect, Axis::Outputs);
    if (!trial.isPossible())
        return std::nullopt;
    for (const auto test : {testFactor, testOffset}) {
        if (Found found = test(suspect, trial))
            return found;
    }
    return testLookAlikes(trial, lookAlikes);
}

} // namespace

std::optional<Explanation> findCause(const Suspect& suspect, std::span<const LookAlike> lookAlikes) {
    if (suspect.pair.extent().rows == 1)
        return findCauseInVector(suspect, lookAlikes);
    const Trial inputs(suspect, Axis::Inputs);
    const Trial outputs(suspect, Axis::Outputs);
    if (!inputs.isPossible() || !outputs.isPossible())
        return std::nullopt;
    const Region::Kind kind = suspect.anomaly.kind;
    const int64_t group = groupLength(suspect.expectation.scheme, suspect.pair.extent().cols);
    // Moved outputs would show in every input, and the reverse.
    const auto isInFew = [&](Region::Kind lines) {
        return kind == lines && 4 * suspect.anomaly.weights() < suspect.pair.extent().area();
    };
    const auto order = [&](const Trial& trial) {
        const std::optional<Cause> cause = testOtherOrder(suspect, trial);
        return namedIf(cause.has_value(), {cause.value_or(Cause::Unknown)});
    };
    // Those with the least to fit come first, because the later ones include some of them.
    const std::vector<std::function<Found()>> tests{
        [&] { return suspect.expectation.scheme.layout == Layout::Gptq ? testZeroPoints(suspect) : std::nullopt; },
        [&] { return testTransposition(suspect, inputs); }, [&] { return testRotation(suspect, inputs); },
        [&] { return testLookAlikes(inputs, lookAlikes); }, [&] { return testFactor(suspect, inputs); },
        [&] { return kind == Region::Kind::Rows ? testFactorOfLines(suspect, outputs, 1) : std::nullopt; },
        [&] { return kind == Region::Kind::Columns ? testFactorOfLines(suspect, inputs, 1) : std::nullopt; },
        // A slight factor may stand out in only some inputs of its group.
        [&] { return kind == Region::Kind::Columns ? testFactorOfLines(suspect, inputs, group) : std::nullopt; },
        [&] { return isInFew(Region::Kind::Columns) ? std::nullopt : order(outputs); },
        [&] { return isInFew(Region::Kind::Rows) ? std::nullopt : order(inputs); },
        [&] { return namedIf(hasFactorPerLine(suspect, inputs), {Cause::InputsScaled}); },
        [&] { return namedIf(hasFactorPerLine(suspect, outputs), {Cause::OutputsScaled}); },
        [&] { return namedIf(hasFactorsOnBothSides(suspect, inputs), {Cause::InputsAndOutputsScaled}); }};
    for (const auto& test : tests) {
        if (Found found = test())
            return found;
    }
    return std::nullopt;
}

bool hasWrappedZeroPoints(const Suspect& suspect, const WeightError& worst) {
    const double period = std::ldexp(1, suspect.expectation.scheme.bits);
    const Rect around{worst.row / kCodedPatch.rows * kCodedPatch.rows, worst.col / kCodedPatch.cols * kCodedPatch.cols,
                      kCodedPatch.rows, kCodedPatch.cols};
    return isSoundOnceMoved(suspect, around, [period](double error) { return period * std::round(error / period); });
}

} // namespace ql
