#pragma once

#include <cstddef>
#include <functional>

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

} // namespace ql
