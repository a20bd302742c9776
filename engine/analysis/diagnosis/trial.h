#pragma once

#include "engine/analysis/diagnosis/anomaly.h"
#include "engine/matrix/gathered.h"

#include <set>

namespace ql {

/// A tensor with an anomaly. Its matrices have a row per output.
struct Suspect {
    MatrixPair pair;
    const Expectation& expectation;
    Anomaly anomaly;
    PartSums total; ///< of all of it
    const std::stop_token& stop;

    /// Of the tensor's squared error, what lies in the anomaly.
    [[nodiscard]] double shareOfError() const { return anomaly.total().error / total.error; }
    /// The relative L2 outside the anomaly, or infinity if too little is left to tell.
    [[nodiscard]] double errorElsewhere() const;
};

enum class Axis : uint8_t { Outputs, Inputs };

/// `matrix` with the lines of `axis` as its columns. Doing it twice gives it back.
MatrixPtr withLinesAsColumns(const MatrixPtr& matrix, Axis axis);
/// Only these lines of `axis`, in this order.
MatrixPtr withLines(const MatrixPtr& matrix, Axis axis, const std::vector<RowRun>& runs);

/// Holds a cause to its test. A cause is fitted to a sample that crosses every line of one axis, and is then judged on
/// the weights outside that sample, which so cannot have been made to fit. Its methods throw Error or Cancelled.
class Trial {
public:
    /// `suspect` must outlive this.
    Trial(const Suspect& suspect, Axis axis);

    /// There are weights enough for a sample and for a test.
    [[nodiscard]] bool isPossible() const { return m_reference.rect().area() > 0; }
    [[nodiscard]] Axis axis() const { return m_axis; }
    // The sample, with a column for each line of the axis.
    [[nodiscard]] const Patch& reference() const { return m_reference; }
    [[nodiscard]] const Patch& candidate() const { return m_candidate; }
    /// Of one line of the sample, or of all.
    [[nodiscard]] PartSums sumsOf(int64_t line) const;
    [[nodiscard]] PartSums sums() const;

    /// The lines of the anomaly, and the rest of each run of `run` lines that it touches.
    [[nodiscard]] std::set<int64_t> suspectLines(int64_t run = 1) const;

    /// `matrix` without the sample.
    [[nodiscard]] MatrixPtr heldOut(const MatrixPtr& matrix) const;
    /// True if the candidate is a sound quantization of `faulty`, which is the reference with a fault applied, and that
    /// accounts for the anomaly. The fault goes onto the reference because rounding comes after it.
    [[nodiscard]] bool confirms(const MatrixPtr& faulty) const { return confirms({faulty, m_suspect.pair.candidate}); }
    /// The same for a pair in which the fault is allowed for on either side.
    [[nodiscard]] bool confirms(const MatrixPair& mended) const;

private:
    [[nodiscard]] bool showsInAnomaly(const MatrixPair& mended) const;

    const Suspect& m_suspect;
    Axis m_axis;
    Patch m_reference;
    Patch m_candidate;
};

/// True if no anomaly is left in `pair`, and enough of `errorBefore` has gone with it.
bool isSoundAndCloser(const MatrixPair& pair, double errorBefore, const Suspect& suspect);

} // namespace ql
