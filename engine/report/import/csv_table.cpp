#include "engine/report/import/csv_table.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <QLocale>

namespace ql {
namespace {

constexpr size_t kMostTitleRows = 200;
/// The last one takes the rest of a longer line.
constexpr size_t kMostCells = 1000;

std::string trimmed(std::string_view text) {
    return QByteArrayView(text).trimmed().toByteArray().toStdString();
}

/// RFC 4180, with any separator.
class CsvReader {
public:
    CsvReader(std::string_view text, char separator) : m_text(text), m_ends{separator, '\n'} {}

    std::optional<CsvRecord> next() {
        if (m_at >= m_text.size())
            return std::nullopt;
        CsvRecord record{m_line, {}};
        for (bool isLast = false; !isLast; ++m_at) {
            std::string cell = takeQuoted();
            const size_t end = std::min(record.cells.size() < kMostCells ? m_text.find_first_of(m_ends, m_at)
                                                                         : m_text.find('\n', m_at),
                                        m_text.size());
            record.cells.push_back(trimmed(cell.append(m_text.substr(m_at, end - m_at))));
            m_at = end;
            isLast = end == m_text.size() || m_text[end] == '\n';
        }
        ++m_line;
        return record;
    }

private:
    /// A quote that never closes is only a letter, so that it costs one row.
    std::string takeQuoted() {
        std::string cell;
        size_t at = m_text.find_first_not_of(' ', m_at);
        while (at < m_text.size() && m_text[at] == '"') {
            const size_t close = m_text.find('"', at + 1);
            if (close == std::string::npos)
                break;
            const std::string_view part = m_text.substr(at + 1, close - at - 1);
            m_line += static_cast<size_t>(std::ranges::count(part, '\n'));
            m_at = at = close + 1;
            cell += concat(part, m_text.substr(at).starts_with('"') ? "\"" : "");
        }
        return cell;
    }

    std::string_view m_text;
    std::string m_ends;
    size_t m_at = 0;
    size_t m_line = 1;
};

std::vector<std::string> asHeader(std::vector<std::string> cells) {
    for (std::string& cell : cells) {
        cell = lowerCase(cell);
        std::ranges::replace(cell, ' ', '_');
    }
    return cells;
}

} // namespace

std::optional<CsvTable> findCsvTable(std::string_view text,
                                     const std::function<bool(const std::vector<std::string>&)>& isHeader) {
    for (const char separator : {',', ';', '\t', '|'}) {
        CsvReader reader(text, separator);
        std::optional<CsvRecord> header = reader.next();
        while (header && header->line < kMostTitleRows && !isHeader(asHeader(header->cells)))
            header = reader.next();
        if (!header || header->line >= kMostTitleRows)
            continue;
        CsvTable table{asHeader(header->cells), header->line, {}};
        while (std::optional<CsvRecord> row = reader.next()) {
            const auto isFilled = [](const std::string& cell) {
                return cell.find_first_not_of("-: ") != std::string::npos;
            };
            if (std::ranges::any_of(row->cells, isFilled) && row->cells != header->cells)
                table.rows.push_back(std::move(*row));
        }
        return table;
    }
    return std::nullopt;
}

std::optional<double> parseCell(std::string_view cell, DecimalMark mark) {
    static const std::array locales{QLocale(QLocale::English), QLocale(QLocale::German)};
    QString text = QString::fromUtf8(QByteArrayView(cell)).toLower();
    text.remove(u' ').remove(u'\u202F').remove(u'\'').remove(u'\u2019').replace(u'\u2212', u'-');
    text.replace(u"infinity"_qs, u"inf"_qs).replace(u'\u221E', u"inf"_qs);
    const bool isPercentage = text.endsWith(u'%');
    const QLocale& locale = locales.at(static_cast<size_t>(mark));
    bool isNumber = false;
    const double value = locale.toDouble(text.chopped(isPercentage ? 1 : 0), &isNumber);
    // Qt reads 0.125 as 125 in German.
    if (!isNumber || text.remove(u'-').startsWith(u'0' + locale.groupSeparator()))
        return std::nullopt;
    return isPercentage ? value / 100 : value;
}

DecimalMark decimalMarkOf(const CsvTable& table, const std::vector<size_t>& columns, std::string_view file) {
    constexpr int kDecisive = 100;
    int lead = 0; // of the point
    std::string ambiguity;
    for (const CsvRecord& row : table.rows) {
        for (const size_t column : columns) {
            if (column >= row.cells.size())
                continue;
            const std::optional<double> withPoint = parseCell(row.cells[column], DecimalMark::Point);
            const std::optional<double> withComma = parseCell(row.cells[column], DecimalMark::Comma);
            lead += (withPoint ? 1 : 0) - (withComma ? 1 : 0);
            if (withPoint && withComma && (*withPoint < *withComma || *withPoint > *withComma) && ambiguity.empty())
                ambiguity = concat("line ", row.line, ": ", row.cells[column], " may be ", exactNumber(*withPoint),
                                   " or ", exactNumber(*withComma));
        }
        if (std::abs(lead) > kDecisive)
            break;
    }
    if (lead == 0 && !ambiguity.empty())
        throw Error(file, ambiguity + ", and no other number tells the decimal mark; save the file with more decimals");
    return lead < 0 ? DecimalMark::Comma : DecimalMark::Point;
}

} // namespace ql
