#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

namespace ql {

/// Reusable scratch memory for SIMD code: aligned to a cache line, with a line of slack so that a vector may
/// overhang the end.
template <class T>
class Buffer {
    static_assert(std::is_trivial_v<T>);

public:
    Buffer() = default;
    explicit Buffer(size_t count) { reserve(count); }

    /// Makes room for `count` items. Growing loses the contents and leaves zeros.
    T* reserve(size_t count) {
        if (count > m_capacity || !m_items) {
            m_items.reset();
            m_items.reset(new (std::align_val_t{kLine}) T[count + kLine / sizeof(T)]());
            m_capacity = count;
        }
        return data();
    }
    [[nodiscard]] T* data() const { return m_items.get(); }

private:
    static constexpr size_t kLine = 64;
    struct Release {
        void operator()(T* items) const { ::operator delete[](items, std::align_val_t{kLine}); }
    };

    std::unique_ptr<T, Release> m_items;
    size_t m_capacity = 0;
};

} // namespace ql
