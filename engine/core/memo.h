#pragma once

#include <mutex>
#include <optional>

namespace ql {

/// A value that the first thread to need it computes, while any others wait. If that throws, the next one tries.
template <class T>
class Memo {
public:
    template <class Compute>
    const T& get(const Compute& compute) const {
        const std::scoped_lock lock(m_mutex);
        if (!m_value)
            m_value = compute();
        return *m_value;
    }

private:
    mutable std::mutex m_mutex;
    mutable std::optional<T> m_value;
};

} // namespace ql
