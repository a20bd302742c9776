#pragma once

#include <memory>

namespace ql {

/// An optional for large members that a great many objects lack, or have in common: it is on the heap, and copies share
/// it until one is edited. Empty, it reads as T().
template <class T>
class Boxed {
public:
    Boxed() = default;
    Boxed(T value) : m_value(std::make_shared<T>(std::move(value))) {}

    explicit operator bool() const { return m_value != nullptr; }
    const T& operator*() const {
        static const T none = T();
        return m_value ? *m_value : none;
    }
    const T* operator->() const { return &**this; }
    /// Makes the value if there is none.
    T& edit() {
        if (m_value.use_count() != 1)
            m_value = std::make_shared<T>(**this);
        return *m_value;
    }
    bool operator==(const Boxed& other) const { return !m_value == !other.m_value && **this == *other; }

private:
    std::shared_ptr<T> m_value;
};

} // namespace ql
