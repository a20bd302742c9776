#include "engine/core/threads.h"

#include <tbb/global_control.h>
#include <tbb/info.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <numeric>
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

std::vector<size_t> indicesWhere(size_t count, const std::function<bool(size_t)>& test) {
    std::vector<uint8_t> passes(count);
    parallelRuns(count, [&](size_t i) { passes[i] = test(i) ? 1 : 0; });
    std::vector<size_t> found;
    for (size_t i = 0; i < count; ++i) {
        if (passes[i] != 0)
            found.push_back(i);
    }
    return found;
}

std::vector<size_t> sortedOrder(size_t count, const std::function<bool(size_t, size_t)>& less) {
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    // Merging, unlike quicksort, is stable, stays in the cache and gains from runs that are in order already.
    const auto at = [&](size_t index) { return order.begin() + static_cast<ptrdiff_t>(std::min(index, count)); };
    const auto isLess = [&](size_t left, size_t right) { return less(left, right); }; // cheap to copy
    constexpr size_t kRun = 4096;
    parallelFor((count + kRun - 1) / kRun, [&](size_t run) {
        if (!std::is_sorted(at(run * kRun), at((run + 1) * kRun), isLess))
            std::stable_sort(at(run * kRun), at((run + 1) * kRun), isLess);
    });
    for (size_t width = kRun; width < count; width *= 2) {
        parallelFor((count + width - 1) / (2 * width), [&](size_t pair) {
            const auto middle = at((2 * pair + 1) * width);
            // What is in place at either end need not be merged.
            std::inplace_merge(std::upper_bound(at(2 * pair * width), middle, *middle, isLess), middle,
                               std::lower_bound(middle, at((2 * pair + 2) * width), middle[-1], isLess), isLess);
        });
    }
    return order;
}

} // namespace ql
