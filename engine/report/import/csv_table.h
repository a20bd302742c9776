#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

// CSV as spreadsheets save it.
namespace ql {

struct CsvRecord {
    size_t line = 0;                ///< where it starts, from 1
    std::vector<std::string> cells; ///< trimmed
};

struct CsvTable {
    /// In lower case, with underscores for spaces.
    std::vector<std::string> header;
    size_t headerLine = 0;       ///< from 1
    std::vector<CsvRecord> rows; ///< without empty ones, and repeats of the header
};

/// The table under the first row that `isHeader` accepts, with whichever separator gives such a row.
std::optional<CsvTable> findCsvTable(std::string_view text,
                                     const std::function<bool(const std::vector<std::string>&)>& isHeader);

enum class DecimalMark : uint8_t { Point, Comma };

/// Also with thousands separators, as a percentage, or as "inf" or "nan".
std::optional<double> parseCell(std::string_view cell, DecimalMark mark);

/// The mark under which most cells of `columns` are numbers. Throws Error if both fit, and give different values.
DecimalMark decimalMarkOf(const CsvTable& table, const std::vector<size_t>& columns, std::string_view file);

} // namespace ql
