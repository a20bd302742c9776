#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

namespace ql {

struct ScoringProgress {
    double doneFlops = 0;
    double totalFlops = 0;
    double secondsLeft = 0;

    [[nodiscard]] double share() const { return totalFlops > 0 ? doneFlops / totalFlops : 1; }

    /// "37%, 12 s left".
    [[nodiscard]] std::string text() const;
};

/// Counts work in floating-point operations, and tells the time that is left. Any thread may use it.
class WorkMeter {
public:
    explicit WorkMeter(int threads) : m_threads(threads) {}

    /// Starts counting afresh.
    void expect(double flops);
    void add(double flops) { m_doneFlops += flops; }
    [[nodiscard]] bool expectsWork() const { return m_totalFlops > 0; }
    /// Runs `work` on the meter's threads and by its clock.
    void time(const std::function<void()>& work);

    /// Before the work starts, the time is an estimate from the rate of matrix products.
    [[nodiscard]] ScoringProgress progress() const;

private:
    int m_threads;
    mutable std::mutex m_mutex;
    std::optional<std::chrono::steady_clock::time_point> m_start; ///< while it runs
    std::atomic<double> m_totalFlops = 0;
    std::atomic<double> m_doneFlops = 0;
};

} // namespace ql
