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
    /// `start` is the comparison's outline, or a report of it that is partly filled: only what is pending is measured.
    Analysis(ComparisonPtr comparison, Report start, AnalysisOptions options = {});

    /// Before run(). `tensors` are in order.
    void keepOnly(std::span<const TensorId> tensors);
    /// Returns false if it was cancelled. The tensors that were finished stay in the report.
    bool run(const std::stop_token& stop = {});

    /// Makes `tensor` the next to start.
    void prioritize(TensorId tensor);
    void setFindings(std::vector<Finding> findings) { m_builder.setFindings(std::move(findings)); }
    [[nodiscard]] Progress progress() const;
    [[nodiscard]] RecordPtr record(TensorId tensor) const { return m_builder.record(tensor); }
    [[nodiscard]] Report snapshot() const { return m_builder.snapshot(); }

private:
    std::optional<TensorId> takeNext();
    void runJob(TensorId tensor, WorkspacePool& pool, const std::stop_token& stop);

    ComparisonPtr m_comparison;
    AnalysisOptions m_options;
    std::vector<uint64_t> m_bytesOfJob;
    uint64_t m_totalBytes = 0;
    std::mutex m_queueMutex;
    std::deque<TensorId> m_queue;
    std::atomic<uint64_t> m_doneBytes = 0;
    std::atomic<size_t> m_doneTensors = 0;
    std::chrono::steady_clock::time_point m_started = std::chrono::steady_clock::now();
    ReportBuilder m_builder;
};

/// One tensor of some candidates at full resolution and from every weight, for the window. Tensors without a partner
/// are measured alone. Throws Cancelled.
TensorRecord measureInFull(const Job& job, TensorRecord outline, std::span<const size_t> candidates,
                           const std::stop_token& stop = {});

} // namespace ql
