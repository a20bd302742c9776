#pragma once

#include "engine/planner/plan_space.h"
#include "engine/run/harm_run.h"

namespace ql {

/// Finds what every type would do to every layer: one backward pass tells how much each weight matters, and one pass
/// over the weights rounds them in every way. While one thread is in run(), any other may call progress().
class Simulation {
public:
    /// Reads no weights. Without a `request`, or if the model cannot be run, the table of kinds says what matters; a
    /// note then gives the cause. A request without a text gets the one for planning. Throws Cancelled, TooManyTokens,
    /// or Error if the model cannot be run on a text that the request names.
    Simulation(PlanSpace space, std::optional<ScoringRequest> request, int threads, const std::stop_token& stop = {});

    /// Call it once. Throws Error or Cancelled.
    PlanSpacePtr run(const std::stop_token& stop = {});
    [[nodiscard]] ScoringProgress progress() const;

private:
    /// Null if the table is to be used.
    CurvaturesPtr measureCurvatures(const std::stop_token& stop);
    void fallBackToTable(const Error& cause);
    void completeImportance(const Curvatures& curvatures);

    PlanSpace m_space;
    int m_threads;
    std::optional<HarmRun> m_backwardPass;
    double m_backwardFlops = 0;
    WorkMeter m_rounding;
};

} // namespace ql
