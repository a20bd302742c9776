#include "engine/analysis/analysis.h"

#include "engine/analysis/diagnosis/diagnosis.h"
#include "engine/analysis/measure.h"
#include "engine/core/text.h"

namespace ql {
namespace {

/// The reference and the candidates that can be compared with it; empty if there are none.
std::vector<Subject> pairedSubjects(const Job& job, TensorRecord& record, const std::function<bool(size_t)>& isWanted) {
    std::vector<Subject> subjects{{&job.reference, &record.reference}};
    for (size_t i = 0; i < job.candidates.size() && job.reference.isDecodable(); ++i) {
        if (job.candidates[i].status == Status::Ok && isWanted(i))
            subjects.push_back({&job.candidates[i], &record.candidates[i]});
    }
    return subjects.size() > 1 ? subjects : std::vector<Subject>();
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

Analysis::Analysis(ComparisonPtr comparison, Report start, AnalysisOptions options)
    : m_comparison(std::move(comparison)), m_options(options), m_bytesOfJob(start.tensors.size()), m_builder(start) {
    for (TensorId tensor = 0; tensor < start.tensors.size(); ++tensor) {
        const Job& job = m_comparison->jobs().at(tensor);
        if (std::ranges::none_of(start.tensors[tensor]->candidates, [&](const Entry& entry) {
                return start.reference ? start.isPending(entry) : entry.status == Status::Ok && !entry.isRead;
            }))
            continue;
        m_queue.push_back(tensor);
        m_bytesOfJob[tensor] = job.bytesToRead();
        m_totalBytes += m_bytesOfJob[tensor];
    }
}

bool Analysis::run(const std::stop_token& stop) {
    WorkspacePool pool(m_options.threads);
    try {
        // Each thread has a job of its own while any are left; then it helps with the bands of the others.
        withThreads(m_options.threads, [&] {
            parallelFor(static_cast<size_t>(m_options.threads), [&](size_t /*worker*/) {
                while (const std::optional<TensorId> tensor = takeNext())
                    runJob(*tensor, pool, stop);
            });
        });
    } catch (const Cancelled&) {
        return false;
    }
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
    TensorRecord record = *m_builder.record(tensor);
    const Job& job = m_comparison->jobs()[tensor];
    const Resolution resolution = Resolution::forTensorCount(m_comparison->referenceTensors());
    measure(m_comparison->reference() ? pairedSubjects(job, record, [](size_t /*candidate*/) { return true; })
                                      : std::vector{Subject{job.candidates.data(), record.candidates.data()}},
            {resolution, m_options.exact, job.readImportance, credit, job.adapter.get()}, pool, stop);
    diagnose(m_comparison->jobs(), tensor, record, stop);
    if (resolution.mapSide == 0) { // only the diagnosis needed it
        record.reference.detail = {};
        for (Entry& entry : record.candidates)
            entry.detail = entry.isImported ? entry.detail : Boxed<Detail>();
    }
    m_builder.replace(tensor, std::move(record));
    m_doneBytes += bytes - credited;
    ++m_doneTensors;
}

std::optional<TensorId> Analysis::takeNext() {
    const std::scoped_lock lock(m_queueMutex);
    if (m_queue.empty())
        return std::nullopt;
    const TensorId next = m_queue.front();
    m_queue.pop_front();
    return next;
}

void Analysis::keepOnly(std::span<const TensorId> tensors) {
    std::erase_if(m_queue, [&](TensorId tensor) {
        const bool isLeft = !std::ranges::binary_search(tensors, tensor);
        m_totalBytes -= isLeft ? m_bytesOfJob[tensor] : 0;
        return isLeft;
    });
}

void Analysis::prioritize(TensorId tensor) {
    const std::scoped_lock lock(m_queueMutex);
    if (std::erase(m_queue, tensor) > 0)
        m_queue.push_front(tensor);
}

Progress Analysis::progress() const {
    return {m_doneBytes, m_totalBytes, m_doneTensors,
            std::chrono::duration<double>(std::chrono::steady_clock::now() - m_started).count()};
}

TensorRecord measureInFull(const Job& job, TensorRecord outline, std::span<const size_t> candidates,
                           const std::stop_token& stop) {
    WorkspacePool pool(availableThreads());
    const MeasureOptions options{.resolution = Resolution::full(), .exact = true};
    withThreads(availableThreads(), [&] {
        const std::vector<Subject> paired =
            pairedSubjects(job, outline, [&](size_t i) { return std::ranges::count(candidates, i) > 0; });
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
