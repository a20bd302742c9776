#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

namespace ql {

/// Reusable scratch memory for SIMD code: aligned to a cache line, with a line of slack so that a vector may
/// overhang the end.
template <class T>
class Buffer {
    static_assert(std::is_trivial_v<T>);

public:
    Buffer() = default;
    explicit Buffer(size_t count) { reserve(count); }
    Buffer(Buffer&&) noexcept = default;
    Buffer& operator=(Buffer&&) noexcept = default;
    ~Buffer() = default;

    /// Makes room for `count` items. Growing loses the contents and leaves zeros.
    T* reserve(size_t count) {
        if (count > m_capacity || m_storage.empty()) {
            // Aligned by hand: glibc reuses aligned allocations so poorly that memory grew with every tensor.
            m_storage = std::vector<T>();
            m_storage = std::vector<T>(count + 2 * kLine / sizeof(T));
            void* start = m_storage.data();
            size_t room = m_storage.size() * sizeof(T);
            m_items = static_cast<T*>(std::align(kLine, sizeof(T), start, room));
            m_capacity = count;
        }
        return m_items;
    }
    [[nodiscard]] T* data() const { return m_items; }
    [[nodiscard]] size_t capacity() const { return m_capacity; }

private:
    static constexpr size_t kLine = 64;

    std::vector<T> m_storage;
    T* m_items = nullptr;
    size_t m_capacity = 0;
};

} // namespace ql
