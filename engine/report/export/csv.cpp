#include "engine/report/export/csv.h"

#include "engine/core/text.h"

namespace ql {

CsvWriter& CsvWriter::raw(std::string_view cell) {
    if (m_rowIsOpen)
        m_text += m_separator;
    m_rowIsOpen = true;
    m_text += cell;
    return *this;
}

CsvWriter& CsvWriter::text(std::string_view cell) {
    std::string safe = printable(cell);
    const size_t first = safe.find_first_not_of(' ');
    if (first != std::string::npos && contains("=+-@", std::string_view(safe).substr(first, 1)))
        safe.insert(0, 1, '\'');
    // Spreadsheets in some locales split on semicolons.
    if (safe.find_first_of("\",;") == std::string::npos)
        return raw(safe);
    return raw(concat('"', join(split(safe, '"'), "\"\""), '"'));
}

CsvWriter& CsvWriter::number(std::optional<double> cell) {
    return raw(cell ? exactNumber(*cell) : "");
}
CsvWriter& CsvWriter::integer(std::optional<int64_t> cell) {
    return raw(cell ? std::to_string(*cell) : "");
}
CsvWriter& CsvWriter::flag(std::optional<bool> cell) {
    return raw(!cell ? "" : *cell ? "True" : "False");
}

void CsvWriter::endRow() {
    m_text += '\n';
    m_rowIsOpen = false;
}

} // namespace ql
