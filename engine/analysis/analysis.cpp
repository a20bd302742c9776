#include "engine/analysis/analysis.h"

#include "engine/analysis/diagnosis/diagnosis.h"
#include "engine/analysis/measure.h"
#include "engine/core/text.h"

namespace ql {
namespace {

/// The reference and the candidates that can be compared with it; empty if there are none.
std::vector<Subject> pairedSubjects(const Job& job, TensorRecord& record, const std::function<bool(size_t)>& isWanted,
                                    std::span<Evidence> evidence = {}) {
    std::vector<Subject> subjects{{&job.reference, &record.reference}};
    for (size_t i = 0; i < job.candidates.size() && job.reference.isDecodable(); ++i) {
        if (job.candidates[i].status == Status::Ok && isWanted(i))
            subjects.push_back({&job.candidates[i], &record.candidates[i], evidence.empty() ? nullptr : &evidence[i]});
    }
    return subjects.size() > 1 ? subjects : std::vector<Subject>();
}

/// A candidate from a file of results has no operand, and so is never due.
bool isDue(const Job& job, const TensorRecord& record) {
    for (size_t i = 0; i < job.candidates.size(); ++i) {
        const Entry& entry = record.candidates[i];
        if (job.candidates[i].isDecodable() && entry.basis == Basis::Headers && !isFailure(entry.status))
            return true;
    }
    return false;
}

/// Its values can be checked, though there is nothing to compare them with.
bool standsAlone(const Job& job, const Operand& candidate) {
    return job.reference.weight == nullptr && candidate.isDecodable();
}

} // namespace

std::string Progress::text() const {
    std::string words = concat(humanBytes(doneBytes), " of ", humanBytes(totalBytes));
    if (doneBytes > 0 && seconds > 0) {
        const double rate = static_cast<double>(doneBytes) / seconds;
        words += concat(", ", humanBytes(static_cast<uint64_t>(rate)), "/s, ",
                        humanDuration(static_cast<double>(totalBytes - doneBytes) / rate), " left");
    }
    return words;
}

Analysis::Analysis(ComparisonPtr comparison, ReportBuilder& report, AnalysisOptions options)
    : m_comparison(std::move(comparison)), m_options(options), m_bytesOfJob(m_comparison->jobs().size()),
      m_builder(report) {
    const Report start = report.snapshot();
    for (const TensorId tensor : start.tensorIds()) {
        const Job& job = m_comparison->jobs().at(tensor);
        if (!m_comparison->isSelected(tensor) || !isDue(job, *start.tensors[tensor]))
            continue;
        m_queue.push_back(tensor);
        m_bytesOfJob[tensor] = job.bytesToRead();
        m_totalBytes += m_bytesOfJob[tensor];
    }
}

bool Analysis::run(const std::stop_token& stop) {
    WorkspacePool pool(m_options.threads);
    runClock(true);
    try {
        // Each thread has a job of its own while any are left; then it helps with the bands of the others.
        withThreads(m_options.threads, [&] {
            parallelFor(static_cast<size_t>(m_options.threads), [&](size_t /*worker*/) {
                while (const std::optional<TensorId> tensor = takeNext())
                    runJob(*tensor, pool, stop);
            });
        });
    } catch (const Cancelled&) {
        runClock(false);
        return false;
    }
    runClock(false);
    return true;
}

void Analysis::runJob(TensorId tensor, WorkspacePool& pool, const std::stop_token& stop) {
    const uint64_t bytes = m_bytesOfJob[tensor];
    std::atomic<uint64_t> credited = 0;
    const auto credit = [&](double share) {
        const auto part = static_cast<uint64_t>(share * static_cast<double>(bytes));
        credited += part;
        m_doneBytes += part;
    };
    try {
        measureJob(tensor, credit, pool, stop);
    } catch (...) {
        m_doneBytes -= credited;
        const std::scoped_lock lock(m_mutex);
        m_queue.push_front(tensor);
        throw;
    }
    m_doneBytes += bytes - credited;
    ++m_doneTensors;
}

void Analysis::measureJob(TensorId tensor, const std::function<void(double)>& onProgress, WorkspacePool& pool,
                          const std::stop_token& stop) {
    TensorRecord record = *m_builder.record(tensor);
    const Job& job = m_comparison->jobs()[tensor];
    const Resolution resolution = Resolution::forTensorCount(m_comparison->referenceTensors());
    std::vector<Evidence> evidence(job.candidates.size());
    const std::vector<Subject> paired =
        pairedSubjects(job, record, [](size_t /*candidate*/) { return true; }, evidence);
    if (!paired.empty())
        measure(paired, {resolution, m_options.exact, job.readImportance, onProgress, job.adapter.get()}, pool, stop);
    for (size_t i = 0; i < job.candidates.size(); ++i) {
        if (!standsAlone(job, job.candidates[i]))
            continue;
        const bool isOnlyModel = !m_comparison->reference();
        measure(std::array{Subject{&job.candidates[i], &record.candidates[i], &evidence[i]}},
                {resolution,
                 m_options.exact,
                 {},
                 isOnlyModel ? onProgress : nullptr,
                 isOnlyModel ? job.adapter.get() : nullptr},
                pool, stop);
    }
    diagnose({*m_comparison, tensor, pool, stop}, evidence, record);
    if (resolution.mapSide == 0) { // only the diagnosis needed it
        record.reference.detail = {};
        for (size_t i = 0; i < m_comparison->candidates().size(); ++i)
            record.candidates[i].detail = {};
    }
    m_builder.replace(tensor, std::move(record));
}

std::optional<TensorId> Analysis::takeNext() {
    const std::scoped_lock lock(m_mutex);
    if (m_queue.empty())
        return std::nullopt;
    const TensorId next = m_queue.front();
    m_queue.pop_front();
    return next;
}

void Analysis::runClock(bool runs) {
    const std::scoped_lock lock(m_mutex);
    m_earlierSeconds = seconds();
    m_started = runs ? std::optional(std::chrono::steady_clock::now()) : std::nullopt;
}

double Analysis::seconds() const {
    const auto now = std::chrono::steady_clock::now();
    return m_earlierSeconds + std::chrono::duration<double>(now - m_started.value_or(now)).count();
}

void Analysis::prioritize(TensorId tensor) {
    const std::scoped_lock lock(m_mutex);
    if (std::erase(m_queue, tensor) > 0)
        m_queue.push_front(tensor);
}

Progress Analysis::progress() const {
    const std::scoped_lock lock(m_mutex);
    return {m_doneBytes, m_totalBytes, m_doneTensors, seconds()};
}

TensorRecord measureInFull(const Job& job, TensorRecord outline, std::span<const CandidateId> candidates,
                           const std::stop_token& stop) {
    WorkspacePool pool(availableThreads());
    const MeasureOptions options{.resolution = Resolution::full(), .exact = true};
    withThreads(availableThreads(), [&] {
        const std::vector<Subject> paired =
            pairedSubjects(job, outline, [&](size_t i) { return std::ranges::contains(candidates, i); });
        if (!paired.empty())
            measure(paired, {options.resolution, options.exact, job.readImportance, {}, job.adapter.get()}, pool, stop);
        const auto measureAlone = [&](const Operand& operand, Entry& entry) {
            if (operand.isDecodable() && std::ranges::find(paired, &operand, &Subject::operand) == paired.end())
                measure(std::array{Subject{&operand, &entry}},
                        {options.resolution, options.exact, {}, {}, operand.weight->adaptation ? &operand : nullptr},
                        pool, stop);
        };
        measureAlone(job.reference, outline.reference);
        for (const size_t i : candidates)
            measureAlone(job.candidates[i], outline.candidates[i]);
    });
    return outline;
}

} // namespace ql
