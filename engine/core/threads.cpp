#include "engine/core/threads.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <atomic>
#include <optional>

namespace ql {

int availableThreads() {
    return tbb::info::default_concurrency();
}

void withThreads(int threads, const std::function<void()>& work) {
    std::optional<tbb::global_control> oversubscribe;
    if (threads > availableThreads())
        oversubscribe.emplace(tbb::global_control::max_allowed_parallelism, threads);
    tbb::task_arena(threads).execute(work);
}

void parallelFor(size_t count, const std::function<void(size_t)>& body) {
    if (count == 1) {
        body(0);
        return;
    }
    std::atomic<size_t> next = 0;
    // An isolated context keeps a sibling's exception from silently skipping part of this loop.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    // Isolation keeps a thread that waits here from picking up an outer loop's long task.
    tbb::this_task_arena::isolate([&] {
        tbb::parallel_for(size_t{0}, count, [&](size_t) { body(next++); }, tbb::simple_partitioner(), context);
    });
}

void parallelRuns(size_t count, const std::function<void(size_t)>& body) {
    constexpr size_t kRun = 2048;
    parallelFor((count + kRun - 1) / kRun, [&](size_t run) {
        for (size_t i = run * kRun; i < std::min(count, (run + 1) * kRun); ++i)
            body(i);
    });
}

} // namespace ql
