#pragma once

#include <cstddef>
#include <functional>
#include <vector>

// The only door to the thread pool.
namespace ql {

/// The number of cores that this process may use.
int availableThreads();

/// Runs `work` on the calling thread; parallelFor calls inside it share `threads` threads, this one included.
void withThreads(int threads, const std::function<void()>& work);

/// Calls `body` for 0 .. count - 1, starting them in that order. May be nested; rethrows the first exception.
void parallelFor(size_t count, const std::function<void(size_t)>& body);

/// The same for a great many short calls, in any order.
void parallelRuns(size_t count, const std::function<void(size_t)>& body);

/// Those of 0 .. count - 1 that pass, in order. `test` is called from several threads.
std::vector<size_t> indicesWhere(size_t count, const std::function<bool(size_t)>& test);

/// 0 .. count - 1 in the order of `less`, and equal ones in their own.
std::vector<size_t> sortedOrder(size_t count, const std::function<bool(size_t, size_t)>& less);

} // namespace ql
