#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/core/buffer.h"

#include <any>

namespace ql {

/// A rectangle of a stored tensor's bytes, seen as rows that are `pitch` bytes apart.
struct ByteWindow {
    const StoredTensor* tensor = nullptr;
    int64_t pitch = 0;
    Rect bytes;

    /// The window of some elements of a row-major tensor that has `cols` elements in a row.
    static ByteWindow ofElements(const StoredTensor& tensor, int64_t cols, const Rect& elements) {
        const int64_t size = describe(tensor.dtype).bytes;
        return {&tensor, cols * size, {elements.row, elements.col * size, elements.rows, elements.cols * size}};
    }
    /// True if the window's rows are not adjacent in the file.
    [[nodiscard]] bool isScattered() const { return bytes.rows > 1 && bytes.cols < pitch; }
};

/// A window in memory. Reading one vector past the end of a row is safe.
struct ByteRows {
    const std::byte* data = nullptr;
    int64_t stride = 0;

    [[nodiscard]] const std::byte* row(int64_t index) const { return data + index * stride; }
};

/// The bytes that one thread has read for one matrix. Its memory is reused from load to load.
class Slab {
public:
    /// `window` must lie within one that was loaded.
    [[nodiscard]] ByteRows view(const ByteWindow& window) const;

    /// Room for what a decoder derives from these bytes, for each owner and type. It starts as T() after each load.
    template <class T>
    T& derived(const void* owner) {
        for (auto& [key, value] : m_derived) {
            if (const auto* known = key == owner ? std::any_cast<std::shared_ptr<T>>(&value) : nullptr)
                return **known;
        }
        auto fresh = std::make_shared<T>();
        m_derived.emplace_back(owner, fresh);
        return *fresh;
    }

private:
    friend class Reader;

    Buffer<std::byte> m_memory;
    std::vector<std::pair<ByteWindow, ByteRows>> m_windows;
    std::vector<std::pair<const void*, std::any>> m_derived;
};

} // namespace ql
