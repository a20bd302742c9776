#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace ql {

/// Lends objects that are costly to make, such as buffers and open files, to one task at a time. It must outlive its
/// leases.
template <class T>
class Pool {
public:
    using Lease = std::unique_ptr<T, std::function<void(T*)>>;

    /// The object that `suits` and was returned last, which is the likeliest to be in the cache; or else a new one.
    template <class Test>
    Lease borrow(const Test& suits) {
        std::unique_ptr<T> item;
        {
            const std::scoped_lock lock(m_mutex);
            const auto found =
                std::find_if(m_idle.rbegin(), m_idle.rend(), [&](const auto& idle) { return suits(*idle); });
            if (found != m_idle.rend()) {
                item = std::move(*found);
                m_idle.erase(std::next(found).base());
            }
        }
        return {item ? item.release() : new T, [this](T* used) {
                    const std::scoped_lock lock(m_mutex);
                    m_idle.emplace_back(used);
                }};
    }
    Lease borrow() {
        return borrow([](const T& /*any*/) { return true; });
    }

private:
    std::mutex m_mutex;
    std::vector<std::unique_ptr<T>> m_idle;
};

} // namespace ql
