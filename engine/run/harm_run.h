#pragma once

#include "engine/analysis/comparison.h"
#include "engine/forward/curvatures.h"
#include "engine/run/reference_on_text.h"
#include "engine/run/work_meter.h"

namespace ql {

/// One candidate's, by TensorId.
using TensorHarms = std::map<size_t, Harm>;

/// One backward pass through the reference, for the harm of all candidates, for the curvatures, or for both. While one
/// thread is in run(), any other may call progress() and isFinished().
class HarmRun {
public:
    /// Takes what the cache has, and reads no weights. `comparison` may be null. Throws TooManyTokens.
    HarmRun(ReferenceOnTextPtr reference, ComparisonPtr comparison, bool wantsCurvatures);

    [[nodiscard]] bool isFinished() const { return !m_meter.expectsWork(); }
    [[nodiscard]] ScoringProgress progress() const { return m_meter.progress(); }
    /// Throws Error or Cancelled, and may then be called again.
    void run(const std::stop_token& stop = {});

    /// For each candidate; nothing until it is measured.
    [[nodiscard]] const std::vector<std::optional<TensorHarms>>& harms() const { return m_harms; }
    /// Null until they are measured.
    [[nodiscard]] const CurvaturesPtr& curvatures() const { return m_curvatures; }

private:
    void loadFromCache();
    void planWork();
    void measure(const std::stop_token& stop);

    ReferenceOnTextPtr m_reference;
    ComparisonPtr m_comparison;
    bool m_wantsCurvatures;
    std::vector<std::optional<TensorHarms>> m_harms;
    CurvaturesPtr m_curvatures;
    WorkMeter m_meter;
};

} // namespace ql
