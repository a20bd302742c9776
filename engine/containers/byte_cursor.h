#pragma once

#include "engine/core/system.h"

#include <array>
#include <bit>
#include <vector>

namespace ql {

/// Reads a binary header from front to back. Every length is checked against what is left before anything is allocated.
class ByteCursor {
public:
    /// Reads from `offset` to `end`. Errors carry `name`.
    ByteCursor(const SystemFile& file, std::string name, uint64_t offset, uint64_t end)
        : m_file(file), m_name(std::move(name)), m_offset(offset), m_end(end) {}

    [[nodiscard]] uint64_t offset() const { return m_offset; }
    [[nodiscard]] uint64_t remaining() const { return m_end - std::min(m_offset, m_end); }
    /// Throws unless `count` items of `itemBytes` can follow. `what` names them.
    void require(uint64_t count, uint64_t itemBytes, std::string_view what) const;
    [[noreturn]] void fail(std::string_view cause) const;

    void skip(uint64_t bytes);
    std::string text(uint64_t bytes);
    /// Up to a newline, which is dropped.
    std::string line();

    template <class T>
    T number() {
        std::array<std::byte, sizeof(T)> bytes{};
        copyTo(bytes);
        return std::bit_cast<T>(bytes);
    }

private:
    void copyTo(std::span<std::byte> into);

    const SystemFile& m_file;
    std::string m_name;
    uint64_t m_offset;
    uint64_t m_end;
    std::vector<std::byte> m_buffer;
    uint64_t m_bufferOffset = 0;
};

} // namespace ql
