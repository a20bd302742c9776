#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

/// A great many short strings in one buffer, which holds less than 4 GiB.
class StringList {
public:
    void add(std::string_view text) {
        m_bytes += text;
        m_starts.push_back(static_cast<uint32_t>(m_bytes.size()));
    }

    [[nodiscard]] size_t size() const { return m_starts.size() - 1; }
    std::string_view operator[](size_t index) const {
        return {m_bytes.data() + m_starts[index], m_starts[index + 1] - m_starts[index]};
    }

private:
    std::string m_bytes;
    std::vector<uint32_t> m_starts{0}; ///< ends with where the next string will start
};

} // namespace ql
