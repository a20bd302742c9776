#include "engine/containers/byte_cursor.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <algorithm>

namespace ql {

void ByteCursor::fail(std::string_view cause) const {
    throw Error(m_name, cause);
}

void ByteCursor::require(uint64_t count, uint64_t itemBytes, std::string_view what) const {
    // This is asked several times for each token of a vocabulary, where a division would take most of the time.
    if (uint64_t bytes = 0; __builtin_mul_overflow(count, itemBytes, &bytes) || bytes > remaining())
        fail(concat("the file is cut short or damaged: at byte ", m_offset, " it claims ", count, " ", what, ", and ",
                    remaining(), " bytes are left"));
}

void ByteCursor::skip(uint64_t bytes) {
    require(bytes, 1, "bytes");
    m_offset += bytes;
}

std::string ByteCursor::text(uint64_t bytes) {
    constexpr uint64_t kLongest = 100'000'000;
    require(bytes, 1, "bytes");
    if (bytes > kLongest)
        fail(concat("at byte ", m_offset, " is a string that is longer than the limit of ", humanBytes(kLongest)));
    std::string result(bytes, '\0');
    copyTo(std::as_writable_bytes(std::span(result)));
    return result;
}

std::string ByteCursor::line() {
    constexpr size_t kLongest = 4096;
    std::string result;
    for (char letter = number<char>(); letter != '\n'; letter = number<char>()) {
        if (result.size() == kLongest)
            fail(concat("at byte ", m_offset, " is a name that does not end"));
        result += letter;
    }
    return result;
}

void ByteCursor::copyTo(std::span<std::byte> into) {
    require(into.size(), 1, "bytes");
    if (m_offset < m_bufferOffset || m_offset + into.size() > m_bufferOffset + m_buffer.size()) {
        // Starts small, for a glance at one record, and grows for a long header.
        const uint64_t wanted =
            std::max<uint64_t>(into.size(), std::clamp<uint64_t>(2 * m_buffer.size(), 256, 1 << 18));
        m_buffer.resize(std::min(wanted, remaining()));
        m_bufferOffset = m_offset;
        m_file.read(m_offset, m_buffer);
    }
    std::ranges::copy(std::span(m_buffer).subspan(m_offset - m_bufferOffset, into.size()), into.begin());
    m_offset += into.size();
}

} // namespace ql
