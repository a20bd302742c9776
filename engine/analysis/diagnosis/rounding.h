#pragma once

#include "engine/analysis/survey.h"
#include "engine/formats/scheme.h"
#include "engine/matrix/patch.h"

#include <list>

// What plain rounding to a format does to a reference.
namespace ql {

/// What is known of a candidate's tensor before any of its weights is judged.
struct Expectation {
    Scheme scheme;
    /// The relative L2 of plain rounding on normally distributed weights.
    double usualError = 0;
    /// An error of this root mean square is never a fault, however small the reference.
    double negligibleError = 0;
    /// The least step between its values, where that does not follow from the weights nearby; else 0.
    double leastStep = 0;
    /// A rotation spreads large weights and errors evenly.
    bool isRotated = false;
    /// Its quantizer may give up the weights of some inputs for a more important one that shares their scale.
    bool favoursInputs = false;
};

/// For a layer with rows of `cols`, which is all that `usualError` depends on.
double usualErrorOf(const Scheme& scheme, int64_t cols);
/// The weights that share their scale with this one.
Rect groupAround(const WeightError& weight, const Scheme& scheme, int64_t cols);
/// Of the reference.
double rmsOfRow(const Survey& survey, int64_t row);
double peakOf(std::span<const float> values);

/// Of some part of the reference.
struct Rounding {
    double relativeError = 0;
    /// The share of its sum of squares that lies in weights too small for their step, and so may be lost.
    double unresolved = 0;
    /// The mean square of the largest weights of its rows, which is about the most that their scales can give.
    double reach = 0;
    /// The share of its sum of squares that lies in its largest weight.
    double largestShare = 0;
};

/// Reads the reference as it is needed, and keeps the last few strips of rows. Its methods throw Error or Cancelled.
class RoundingModel {
public:
    /// `reference` has a row per output. The others must outlive this.
    RoundingModel(MatrixPtr reference, const Expectation& expectation, const std::stop_token& stop);

    /// From a sample of its rows if it has many. The error is never less than the usual.
    Rounding of(const Rect& part);

private:
    struct Strip {
        Patch values;
        std::vector<float> groupPeaks; ///< row by row
        std::vector<float> rowPeaks;
    };

    const Strip& stripAt(int64_t index);

    MatrixPtr m_reference;
    const Expectation& m_expectation;
    const std::stop_token& m_stop;
    int64_t m_stripRows;
    int64_t m_groupLength;
    std::list<Strip> m_strips; ///< the newest first
};

/// The squared error of a group that is left once the reference is clipped to the candidate's own limits.
double errorBeyondClipping(std::span<const float> reference, std::span<const float> candidate);
/// With llama.cpp's importance matrix, a group's scale may serve one very active input alone. All larger weights then
/// end at the same two limits, however little of them that leaves. The spans are the weight's group on each side.
bool isClippedWithItsGroup(const WeightError& weight, const Scheme& scheme, std::span<const float> reference,
                           std::span<const float> candidate);

} // namespace ql
