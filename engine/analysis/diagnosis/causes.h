#pragma once

#include "engine/matrix/patch.h"
#include "engine/report/report.h"

#include <functional>

namespace ql {

/// A tensor whose error is well above what its format gives. Its matrices have a row per output.
struct Suspect {
    const Sums& sums;
    double expectedError;
    MatrixPtr referenceMatrix;
    MatrixPtr candidateMatrix;
    /// The same whole rows of both.
    const Patch& reference;
    const Patch& candidate;
    bool isGptq;
    /// Other tensors of the reference that have its shape.
    std::vector<std::pair<std::string, std::function<MatrixPtr()>>> lookAlikes;
    const std::stop_token& stop;
};

/// Undoes each known fault in turn, and names the one that leaves no more than the expected error. Nothing if the error
/// is what the quantizer means to do. Throws Error or Cancelled.
std::optional<Diagnosis> findCause(const Suspect& suspect);

/// By how many steps the weights of `candidate` lie above those of `reference`, or above 0: the median.
/// 0 if they differ from the reference at random.
double usualStepsOff(const Patch& candidate, const Patch* reference);

} // namespace ql
