#include "tests/support/answers.h"

#include "engine/analysis/zoom.h"
#include "engine/report/export/tables.h"

#include <nlohmann/json.hpp>

#include <random>

namespace ql::test {
namespace {

/// An F32 tensor straight from its bytes.
std::vector<float> rawFloats(const fs::path& path, const std::string& name) {
    const std::string file = readFile(path);
    uint64_t length = 0;
    std::memcpy(&length, file.data(), sizeof length);
    const auto [begin, end] =
        nlohmann::json::parse(file.substr(8, length)).at(name).at("data_offsets").get<std::pair<size_t, size_t>>();
    std::vector<float> values((end - begin) / 4);
    std::memcpy(values.data(), file.data() + 8 + length + begin, end - begin);
    return values;
}

std::vector<float> decoded(const Weight& weight, const Rect& rect) {
    const Operand operand{.weight = &weight};
    return zoom({&operand}, rect, {rect.rows, rect.cols}).peak;
}

bool areSame(const std::vector<float>& a, const std::vector<float>& b) {
    return std::ranges::equal(a, b, [](float x, float y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

std::vector<float> cut(const std::vector<float>& values, int64_t cols, const Rect& rect) {
    std::vector<float> part;
    for (int64_t row = rect.row; row < rect.endRow(); ++row)
        std::copy_n(values.begin() + row * cols + rect.col, rect.cols, std::back_inserter(part));
    return part;
}

} // namespace

void addSimdTargets() {
    QTest::addColumn<QString>("target");
    for (const std::string& target : simdTargets())
        QTest::newRow(target.c_str()) << qs(target);
}

void useSimdTarget() {
    QFETCH_GLOBAL(const QString, target);
    selectSimdTarget(target.toStdString());
    QCOMPARE(qs(currentSimdTarget()), target);
}

void verifyDecodes(const Weight& weight, const fs::path& answers) {
    QVERIFY2(!weight.problem, weight.name.c_str());
    const std::vector<float> expected = rawFloats(answers, weight.name);
    const Rect whole = Rect::covering(matrixExtent(weight.shape.value()));
    QVERIFY2(areSame(decoded(weight, whole), expected), weight.name.c_str());
    std::mt19937 random(static_cast<unsigned>(expected.size()));
    for (int i = 0; i < 12; ++i) {
        const auto below = [&](int64_t limit) { return static_cast<int64_t>(random()) % limit; };
        const Rect rect = Rect{below(whole.rows), below(whole.cols), 1 + below(40), 1 + below(300)}.clippedTo(whole);
        const std::vector<float> part = cut(expected, whole.cols, rect);
        QVERIFY2(areSame(decoded(weight, rect), part), weight.name.c_str());
        const WeightProbe probe = probeWeight({.weight = &weight}, rect.row, rect.col);
        QCOMPARE(probe.code.has_value(), weight.scheme.codeCount > 0);
        if (probe.code && !QRegularExpression("IQ4|FP4|Q1_0")
                               .match(qs(weight.scheme.family))
                               .hasMatch()) { // these look their codes up
            const Coding coding = probe.coding.value();
            QVERIFY2(coding.scale * (static_cast<float>(*probe.code) - coding.zero) + coding.offset == part.front(),
                     weight.name.c_str());
        }
    }
}

void verifyAnswerSheet(const Report& report, const fs::path& path) {
    std::map<std::string, CsvRow> rows;
    for (const CsvRow& row : parseCsv(tensorCsv(report)))
        rows[row.at("parameter")] = row;
    const std::vector<CsvRow> sheet = parseCsv(readFile(path));
    QVERIFY(sheet.size() > 5);
    for (const CsvRow& expected : sheet) {
        const CsvRow& row = rows.at(expected.at("parameter"));
        QCOMPARE(row.at("status"), "ok");
        QCOMPARE(row.at("quantized"), expected.at("quantized"));
        for (const auto& [column, text] : expected) {
            if (column == "parameter" || column == "quantized" || column == "code_histogram" || text.empty())
                continue;
            const double size = numberIn(expected, column == "sum_signed_error" ? "sum_abs_error" : column);
            QVERIFY_CLOSE(numberIn(row, column.starts_with("abs_error_p") ? column + "_sampled" : column),
                          numberIn(expected, column), 1e-6 * std::abs(size));
        }
        if (expected.at("code_histogram").empty())
            continue;
        const QStringList shares = qs(row.at("code_histogram")).split(u' ');
        const QStringList expectedShares = qs(expected.at("code_histogram")).split(u' ');
        QCOMPARE(shares.size(), expectedShares.size());
        for (qsizetype code = 0; code < shares.size(); ++code)
            QVERIFY_CLOSE(shares[code].toDouble(), expectedShares[code].toDouble(), 1e-8);
    }
}

} // namespace ql::test
