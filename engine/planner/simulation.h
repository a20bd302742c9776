#pragma once

#include "engine/analysis/analysis.h"
#include "engine/planner/plan_space.h"

namespace ql {

/// One streaming pass that rounds every layer to every type that it can have. While one thread is in run(), any other
/// may call progress().
class Simulation {
public:
    explicit Simulation(PlanSpace space);

    /// Call it once. Throws Error or Cancelled.
    PlanSpacePtr run(int threads, const std::stop_token& stop = {});
    [[nodiscard]] Progress progress() const;

private:
    PlanSpace m_space;
    uint64_t m_totalBytes = 0;
    std::atomic<uint64_t> m_doneBytes = 0;
    std::chrono::steady_clock::time_point m_started = std::chrono::steady_clock::now();
};

} // namespace ql
