#include "engine/report/import/error_csv.h"

#include "engine/core/error.h"
#include "engine/core/names.h"
#include "engine/core/text.h"
#include "engine/report/import/csv_table.h"
#include "engine/report/import/imported.h"
#include "engine/report/import/page_text.h"
#include "engine/report/metrics.h"

#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace ql {
namespace {

/// Scripts add 1e-300 to the error, so that an exact tensor has about 3000 dB.
constexpr double kExactDecibels = 1000;

constexpr auto kSums =
    std::to_array<std::pair<std::string_view, double Sums::*>>({{"sum_abs_error", &Sums::absError},
                                                                {"sum_squared_error", &Sums::squaredError},
                                                                {"sum_signed_error", &Sums::signedError},
                                                                {"reference_sum_squared", &Sums::referenceSquared},
                                                                {"candidate_sum_squared", &Sums::candidateSquared},
                                                                {"dot_product", &Sums::dot},
                                                                {"max_abs_error", &Sums::maxAbsError}});

bool isHeader(const std::vector<std::string>& cells) {
    return std::ranges::contains(cells, "parameter") && std::ranges::any_of(cells, findMetric);
}

/// One row. Its methods throw Error for a cell that is not what its column holds.
class Row {
public:
    Row(const CsvTable& table, const CsvRecord& record, DecimalMark mark)
        : m_header(table.header), m_cells(record.cells), m_mark(mark) {}

    [[nodiscard]] std::string text(std::string_view column) const {
        const auto index = static_cast<size_t>(std::ranges::find(m_header, column) - m_header.begin());
        const std::string cell = index < std::min(m_header.size(), m_cells.size()) ? m_cells[index] : "";
        // The apostrophe that keeps a spreadsheet from running it.
        return cell.substr(cell.size() > 1 && cell[0] == '\'' && contains("=+-@", cell.substr(1, 1)) ? 1 : 0);
    }

    [[nodiscard]] std::optional<Shape> shape() const {
        const std::string cell = lowerCase(text("shape"));
        std::vector<std::optional<int64_t>> dims;
        if (cell != "scalar")
            std::ranges::transform(split(cell, 'x'), std::back_inserter(dims), parseIndex);
        if (!cell.empty() && !checkedShape(dims))
            refuse("shape", "a shape");
        return cell.empty() ? std::nullopt : checkedShape(dims);
    }

    [[nodiscard]] Entry entry() const {
        checkLength();
        Entry own{.status = status(), .steps = parseSteps(text("transform"))};
        const int64_t elements = count("elements").value_or(shape() ? elementCount(shape().value()) : 0);
        if (own.status != Status::OnlyInReference)
            own.storage = storage(elements);
        if (own.status != Status::Ok)
            return own;
        readSums(elements, own);
        std::string shares = text("code_histogram");
        std::ranges::replace(shares, ',', '.');
        for (const std::string_view share : split(shares, ' ')) {
            if (const double part = parseNumber(share).value_or(-1); part >= 0 && part <= 1)
                own.codeCounts.push_back(static_cast<uint64_t>(std::llround(part * static_cast<double>(elements))));
            else if (!share.empty())
                refuse("code_histogram", "a list of shares");
        }
        own.codeCounts.resize(elements > 0 ? own.codeCounts.size() : 0);
        // What the sums do not give is kept as the file states it.
        for (const Metric& metric : allMetrics()) {
            const std::optional<double> value = number(metric.id);
            if (value && (metric.measures == Metric::Measures::Codes || !metric.of(own)))
                own.stated.emplace_back(metric.id,
                                        metric.id == "snr_db" && *value > kExactDecibels ? HUGE_VAL : *value);
        }
        return own;
    }

private:
    [[noreturn]] void refuse(std::string_view column, std::string_view expected) const {
        throw Error(concat(column, " is '", text(column).substr(0, 40), "', which is not ", expected));
    }

    /// Spreadsheets may drop the empty cells at the end of a row.
    void checkLength() const {
        const auto isFilled = [](const std::string& cell) { return !cell.empty(); };
        const auto lacksSum = [&](const auto& sum) {
            return std::ranges::find(m_header, sum.first) - m_header.begin() >= std::ssize(m_cells) &&
                   std::ranges::contains(m_header, sum.first);
        };
        if (m_cells.size() > m_header.size()
                ? std::any_of(m_cells.begin() + std::ssize(m_header), m_cells.end(), isFilled)
                : std::ranges::any_of(kSums, lacksSum) && status() == Status::Ok)
            throw Error(concat("it has ", counted(m_cells.size(), "cell"), ", and the header ", m_header.size()));
    }

    [[nodiscard]] std::optional<double> number(std::string_view column) const {
        const std::string cell = text(column);
        static const std::set<std::string> blanks{"", "-", "n/a", "#n/a", "na", "none", "null"};
        std::optional<double> value = parseCell(cell, m_mark);
        if (!value) // a spreadsheet leaves what it took for text as it was
            value = parseCell(cell, m_mark == DecimalMark::Point ? DecimalMark::Comma : DecimalMark::Point);
        if (!value && !blanks.contains(lowerCase(cell)))
            refuse(column, "a number");
        return value;
    }

    [[nodiscard]] std::optional<int64_t> count(std::string_view column) const {
        const std::optional<double> value = number(column);
        if (value && (*value < 0 || *value > kMaxElements || *value != std::floor(*value)))
            refuse(column, "a count");
        return value ? std::optional(static_cast<int64_t>(*value)) : std::nullopt;
    }

    [[nodiscard]] Status status() const {
        const std::string word = lowerCase(text("status"));
        const std::optional<Status> found = word.empty() ? Status::Ok : valueNamed<Status>(kStatusNames, word);
        if (!found)
            refuse("status", "a status");
        return *found;
    }

    [[nodiscard]] Boxed<Storage> storage(int64_t elements) const {
        static const std::map<std::string, bool> flags{
            {"true", true},      {"false", false}, {"1", true},       {"0", false},   {"yes", true},
            {"no", false},       {"wahr", true},   {"falsch", false}, {"vrai", true}, {"faux", false},
            {"verdadero", true}, {"falso", false}, {"vero", true},    {"", false}};
        const auto flag = flags.find(lowerCase(text("quantized")));
        if (flag == flags.end())
            refuse("quantized", "True or False");
        Storage own{.name = text("parameter"),
                    .format = text("storage_format"),
                    .dtype = text("storage_dtype"),
                    .quantized = flag->second,
                    .bytes = static_cast<uint64_t>(count("stored_bytes").value_or(0)),
                    .weights = count("stored_bytes") == 0 ? 0 : elements, // a tied tensor is counted where it is stored
                    .decodedDtype = text("candidate_dtype")};
        if (text("quantized").empty())
            own.quantized = !own.format.empty() && !isPlainFormat(own.format);
        if (own.format.empty())
            own.format = own.quantized ? "quantized" : plainFormatOf(own.dtype);
        deriveLayout(own);
        return own.format.empty() && elements == 0 ? Boxed<Storage>() : own;
    }

    void readSums(int64_t elements, Entry& own) const {
        if (elements == 0 ||
            !std::ranges::all_of(kSums, [&](const auto& sum) { return number(sum.first).has_value(); }))
            return;
        Sums& sums = own.sums.emplace(Sums{.count = elements});
        for (const auto& [column, field] : kSums) {
            const double value = number(column).value_or(0);
            sums.*field = std::isfinite(value) ? value : 0;
            sums.nonFiniteErrors |= std::isfinite(value) ? 0 : 1;
        }
        const std::array percentiles{number("abs_error_p50_sampled"), number("abs_error_p95_sampled"),
                                     number("abs_error_p99_sampled"), number("abs_error_p999_sampled")};
        if (!std::ranges::contains(percentiles, std::optional<double>()))
            std::ranges::transform(percentiles, own.absErrorPercentiles.emplace().begin(),
                                   [](auto value) { return value.value_or(0); });
    }

    const std::vector<std::string>& m_header;
    const std::vector<std::string>& m_cells;
    DecimalMark m_mark;
};

std::vector<size_t> numericColumns(const CsvTable& table, const std::string& file) {
    std::vector<size_t> columns;
    for (size_t i = 0; i < table.header.size(); ++i) {
        const std::string& name = table.header[i];
        if (findMetric(name) != nullptr || name == "elements")
            columns.push_back(i);
        if ((findMetric(name) != nullptr || name == "parameter") && std::ranges::count(table.header, name) > 1)
            throw Error(file, concat("the column ", name, " occurs twice"));
    }
    return columns;
}

} // namespace

void checkErrorCsvSize(std::string_view bytes) {
    constexpr size_t kBytesAroundHeader = 1 << 18;
    const char lineEnd = contains(bytes, "\n") ? '\n' : '\r';
    if (std::cmp_less(std::ranges::count(bytes, lineEnd), kImportLimits.entries))
        return;
    const std::optional<CsvTable> start = findCsvTable(pageText(bytes.substr(0, kBytesAroundHeader)), isHeader);
    if (!start)
        return;
    const auto isLetterOrDigit = [](char byte) { return byte >= 'A' ? byte != '|' : byte >= '0' && byte <= '9'; };
    size_t rows = 0;
    for (size_t line = 1, at = 0; at < bytes.size(); ++line) {
        const std::string_view own = bytes.substr(at, bytes.find(lineEnd, at) - at);
        rows += line > start->headerLine && std::ranges::any_of(own, isLetterOrDigit) ? 1 : 0;
        at += own.size() + 1;
    }
    if (rows > kImportLimits.entries)
        throw Error(concat("it has more rows than the limit of ", kImportLimits.entries));
}

std::optional<Report> reportOfErrorCsv(std::string_view text, const std::filesystem::path& path) {
    const std::optional<CsvTable> table = findCsvTable(text, isHeader);
    if (!table)
        return std::nullopt;
    const std::string file = path.filename().string();
    const DecimalMark mark = decimalMarkOf(*table, numericColumns(*table, path.string()), path.string());
    Importer importer(Origin::TensorCsv);
    importer.report.reference = {.label = "reference"};
    std::vector<std::string> problems;
    for (const CsvRecord& record : table->rows) {
        const Row row(*table, record, mark);
        const std::string where = concat(file, ", line ", record.line);
        const std::string name = row.text("parameter");
        if (name.empty()) {
            problems.push_back(where + ": the row names no parameter, and is left out");
            continue;
        }
        const size_t candidate =
            importer.candidateLabelled(row.text("format_id").empty() ? path.stem().string() : row.text("format_id"));
        TensorRecord& tensor = importer.record(name);
        Entry& entry = Importer::entry(tensor, candidate);
        if (entry.status != Status::Absent) {
            problems.push_back(concat(where, ": ", name, " has a row already, so this one is left out"));
            continue;
        }
        try {
            entry = row.entry();
            tensor.shape = tensor.shape ? tensor.shape : row.shape();
        } catch (const Error& error) {
            entry = damagedEntry(Error(where, name, error.what()));
        }
        tensor.subsystem = row.text("subsystem");
        if (const std::string dtype = row.text("reference_dtype"); !dtype.empty())
            tensor.reference.storage =
                Storage{.name = name, .format = plainFormatOf(dtype), .dtype = dtype, .weights = tensor.elements()};
    }
    if (importer.report.candidates.empty())
        throw Error(path.string(), "the table has a header, but no row with a parameter");
    importer.report.candidates.front().notes = std::move(problems);
    return importer.finish();
}

} // namespace ql
