#include "engine/run/work_meter.h"

#include "engine/core/system.h"
#include "engine/core/text.h"
#include "engine/core/threads.h"
#include "engine/forward/product.h"

#include <QScopeGuard>

namespace ql {

std::string ScoringProgress::text() const {
    return concat(static_cast<int>(100 * share()), "%, ", humanDuration(secondsLeft), " left");
}

void WorkMeter::expect(double flops) {
    m_doneFlops = 0;
    m_totalFlops = flops;
}

void WorkMeter::time(const std::function<void()>& work) {
    const auto setStart = [this](std::optional<std::chrono::steady_clock::time_point> start) {
        const std::scoped_lock lock(m_mutex);
        m_start = start;
    };
    const auto stopClock = qScopeGuard([&] { setStart(std::nullopt); });
    setStart(std::chrono::steady_clock::now());
    withThreads(m_threads, work);
}

ScoringProgress WorkMeter::progress() const {
    // The rest of a run, such as norms and waiting threads, takes about a quarter of its time.
    constexpr double kShareOfProductRate = 0.75;
    constexpr double kSecondsToTrustOwnRate = 2;
    const double total = m_totalFlops;
    const double done = std::min<double>(m_doneFlops, total);
    const std::scoped_lock lock(m_mutex);
    const double seconds =
        m_start ? std::chrono::duration<double>(std::chrono::steady_clock::now() - *m_start).count() : 0;
    const double expectedRate = kShareOfProductRate * productRate() * std::min(m_threads, availableThreads());
    const double rate = seconds > kSecondsToTrustOwnRate && done > 0 ? done / seconds : expectedRate;
    return {done, total, (total - done) / rate};
}

} // namespace ql
