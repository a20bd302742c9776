#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ql {

/// Builds RFC 4180 text, cell by cell.
class CsvWriter {
public:
    explicit CsvWriter(char separator = ',') : m_separator(separator) {}

    /// Text that a spreadsheet would run as a formula gets an apostrophe in front.
    CsvWriter& text(std::string_view cell);
    CsvWriter& number(std::optional<double> cell);
    CsvWriter& integer(std::optional<int64_t> cell);
    CsvWriter& flag(std::optional<bool> cell);
    void endRow();

    template <class Range>
    void row(const Range& cells) {
        for (const auto& cell : cells)
            text(cell);
        endRow();
    }

    std::string take() { return std::move(m_text); }

private:
    CsvWriter& raw(std::string_view cell);

    char m_separator;
    bool m_rowIsOpen = false;
    std::string m_text;
};

} // namespace ql
