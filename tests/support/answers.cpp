#include "tests/support/answers.h"

#include "engine/analysis/zoom.h"
#include "engine/report/export/tables.h"

#include <nlohmann/json.hpp>

#include <random>

namespace ql::test {
namespace {

struct Answer {
    Shape shape;
    std::vector<float> values;
};

/// An F32 tensor straight from its bytes.
Answer rawFloats(const fs::path& path, const std::string& name) {
    const std::string file = readFile(path);
    uint64_t length = 0;
    std::memcpy(&length, file.data(), sizeof length);
    const nlohmann::json entry = nlohmann::json::parse(file.substr(8, length)).at(name);
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
    std::vector<float> values((end - begin) / 4);
    std::memcpy(values.data(), file.data() + 8 + length + begin, end - begin);
    return {entry.at("shape"), values};
}

std::vector<float> decoded(const Weight& weight, const Rect& rect) {
    const Operand operand{.weight = &weight};
    return zoom({&operand}, rect, {rect.rows, rect.cols}).peak;
}

bool areClose(const std::vector<float>& a, const std::vector<float>& b, double slack) {
    return std::ranges::equal(
        a, b, [&](float x, float y) { return x == y || std::abs(x - y) <= slack || (std::isnan(x) && std::isnan(y)); });
}

/// What the hover shows must give the value, unless the code is looked up or rotated.
void verifyProbe(const Weight& weight, const Rect& at, float expected, double slack) {
    static const QRegularExpression lookedUp("IQ4|Q1_0|fp[48]|nf4", QRegularExpression::CaseInsensitiveOption);
    const WeightProbe probe = probeWeight({.weight = &weight}, at.row, at.col);
    QVERIFY2(areClose({probe.value}, {expected}, slack), weight.name.c_str());
    QCOMPARE(probe.code.has_value(), weight.scheme.codeCount > 0);
    const Coding coding = probe.coding.value_or(Coding());
    QCOMPARE(coding.isRotated, qs(weight.scheme.family).contains(QRegularExpression("convrot|exl3|trellis")));
    if (probe.code && !coding.isRotated && !qs(weight.scheme.family).contains(lookedUp)) {
        const float value = coding.scale * (static_cast<float>(*probe.code) - coding.zero) + coding.offset;
        QVERIFY2(areClose({value}, {expected}, slack), weight.name.c_str());
    }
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

void verifyDecodes(const Weight& weight, const fs::path& answers, double tolerance) {
    QVERIFY2(!weight.problem, weight.problem ? weight.problem->what() : "");
    const auto [shape, expected] = rawFloats(answers, weight.name);
    const Rect whole = Rect::covering(matrixExtent(weight.padding > 1 ? shape : weight.shape.value()));
    const double slack = tolerance > 0 ? tolerance * std::abs(std::ranges::max(expected, {}, fabsf)) : 0;
    QVERIFY2(areClose(decoded(weight, whole), expected, slack), weight.name.c_str());
    std::mt19937 random(static_cast<unsigned>(expected.size()));
    for (int i = 0; i < 12; ++i) {
        const auto below = [&](int64_t limit) { return static_cast<int64_t>(random()) % limit; };
        const Rect rect = Rect{below(whole.rows), below(whole.cols), 1 + below(40), 1 + below(300)}.clippedTo(whole);
        const std::vector<float> part = cut(expected, whole.cols, rect);
        QVERIFY2(areClose(decoded(weight, rect), part, slack), weight.name.c_str());
        verifyProbe(weight, rect, part.front(), slack);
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
