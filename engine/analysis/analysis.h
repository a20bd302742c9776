#pragma once

#include "engine/analysis/comparison.h"
#include "engine/core/threads.h"
#include "engine/report/report_builder.h"

#include <atomic>
#include <chrono>
#include <deque>

namespace ql {

class WorkspacePool;

struct AnalysisOptions {
    bool exact = false;
    int threads = availableThreads();
};

struct Progress {
    uint64_t doneBytes = 0;
    uint64_t totalBytes = 0;
    size_t doneTensors = 0;
    double seconds = 0;

    [[nodiscard]] double share() const {
        return totalBytes > 0 ? static_cast<double>(doneBytes) / static_cast<double>(totalBytes) : 1;
    }
    /// "1.2 GB of 4.8 GB, 2.1 GB/s, 2 s left".
    [[nodiscard]] std::string text() const;
};

/// One streaming pass over a comparison, or over one model alone. While one thread is in run(), any other may call the
/// rest.
class Analysis {
public:
    /// `report` holds the comparison's outline, or is partly filled: only what is due is measured into it. It must
    /// outlive this.
    Analysis(ComparisonPtr comparison, ReportBuilder& report, AnalysisOptions options = {});

    /// Returns false if it was cancelled. The tensors that were finished stay in the report, and another call goes on
    /// with the rest. That also holds if it throws.
    bool run(const std::stop_token& stop = {});

    /// Makes `tensor` the next to start.
    void prioritize(TensorId tensor);

    [[nodiscard]] Progress progress() const;

private:
    std::optional<TensorId> takeNext();
    void runJob(TensorId tensor, WorkspacePool& pool, const std::stop_token& stop);
    void measureJob(TensorId tensor, const std::function<void(double)>& onProgress, WorkspacePool& pool,
                    const std::stop_token& stop);
    void runClock(bool runs);
    [[nodiscard]] double seconds() const;

    ComparisonPtr m_comparison;
    AnalysisOptions m_options;
    std::vector<uint64_t> m_bytesOfJob;
    uint64_t m_totalBytes = 0;
    mutable std::mutex m_mutex; ///< for the queue and the clock
    std::deque<TensorId> m_queue;
    std::atomic<uint64_t> m_doneBytes = 0;
    std::atomic<size_t> m_doneTensors = 0;
    std::optional<std::chrono::steady_clock::time_point> m_started; ///< while it runs
    double m_earlierSeconds = 0;
    ReportBuilder& m_builder;
};

/// One tensor of some candidates at full resolution and from every weight, for the window. Tensors without a partner
/// are measured alone. Throws Cancelled.
TensorRecord measureInFull(const Job& job, TensorRecord outline, std::span<const CandidateId> candidates,
                           const std::stop_token& stop = {});

} // namespace ql
