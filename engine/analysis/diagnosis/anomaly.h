#pragma once

#include "engine/analysis/diagnosis/rounding.h"
#include "engine/analysis/survey.h"
#include "engine/report/diagnosis.h"

// Tells damage from quantization by its structure. Calibrated methods raise the error on purpose, but they keep each
// part's gain near 1, and round at least one input as plainly as any method does. Zeroed, scaled, negated, moved and
// random parts keep no such thing. docs/damage.md has the rules and the figures behind them.
namespace ql {

/// Parts of one kind that no sound quantizer would leave so.
struct Anomaly {
    struct Part {
        Rect rect;
        PartSums sums;
        Symptom symptom = Symptom::WrongGain;
        double excess = 0;
        double expectedError = 0;
    };

    Region::Kind kind = Region::Kind::Whole;
    std::vector<Part> parts; ///< in order; at least one

    [[nodiscard]] PartSums total() const;
    [[nodiscard]] int64_t weights() const;
    [[nodiscard]] const Part& worst() const;
};

/// Judges one tensor, whose survey and matrices have a row per output. Its methods throw Error or Cancelled.
class Judge {
public:
    /// The arguments must outlive this.
    Judge(const Survey& survey, MatrixPair pair, const Expectation& expectation, const std::stop_token& stop);

    /// The rows, inputs or tiles that are damaged, whichever hold the damage most closely, or else the whole.
    std::optional<Anomaly> findAnomaly();
    std::optional<Anomaly> judgeWhole();
    /// The weights that share their scale with this one. They are too few to show in any line or tile.
    std::optional<Anomaly> judgeGroupOf(const WeightError& weight);
    Rounding roundingOfWhole() { return m_rounding.of(Rect::covering(m_survey.extent)); }

private:
    /// The better quarter of the parts of one kind.
    struct Peers {
        double meanSquaredError = 0;
        double relativeError = 0;
    };

    std::optional<Anomaly> judgeParts(const PartGrid& grid, Region::Kind kind);
    std::optional<Anomaly> judgeInputs();
    [[nodiscard]] std::optional<Peers> peersIn(const PartGrid& grid) const;
    [[nodiscard]] Anomaly::Part judgePart(const Rect& rect, const PartSums& sums, const Peers& peers,
                                          const Rounding& rounding) const;
    [[nodiscard]] Anomaly::Part judgeWhole(const Rounding& rounding) const;
    [[nodiscard]] bool wasGivenUp(const Anomaly::Part& inputs) const;
    bool mayHoldCompensation(const Anomaly::Part& input);
    [[nodiscard]] double leastErrorOfAnInput() const;
    [[nodiscard]] bool isOnlyClipped(double roundingError) const;
    [[nodiscard]] double meanSquare() const {
        return m_survey.total.reference / static_cast<double>(m_survey.extent.area());
    }

    const Survey& m_survey;
    MatrixPair m_pair;
    const Expectation& m_expectation;
    const std::stop_token& m_stop;
    RoundingModel m_rounding;
    std::optional<bool> m_isCompensated;
};

} // namespace ql
