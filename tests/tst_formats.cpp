// The decoders against the real producers' own output, on every instruction set.

#include "engine/analysis/zoom.h"
#include "engine/report/export/tables.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

#include <random>

using namespace ql;
using namespace ql::test;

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

void addCases() {
    QTest::addColumn<QString>("name");
    for (const auto& entry : fs::directory_iterator(fixture(""))) {
        if (fs::exists(entry.path() / "case.json"))
            QTest::newRow(entry.path().filename().c_str()) << asQString(entry.path().filename());
    }
}

} // namespace

class TestFormats : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<QString>("target");
        QVERIFY(simdTargets().size() > 1);
        for (const std::string& target : simdTargets())
            QTest::newRow(target.c_str()) << qs(target);
    }

    void init() {
        QFETCH_GLOBAL(const QString, target);
        selectSimdTarget(target.toStdString());
        QCOMPARE(qs(currentSimdTarget()), target);
    }

    void plainTypesDecodeAsTorchDoes() {
        const Model model(fixture("dtypes.safetensors"));
        QCOMPARE(model.weights().size(), 18U);
        for (const Weight& weight : model.weights()) {
            QVERIFY2(areSame(decoded(weight, Rect::covering(matrixExtent(weight.shape.value()))),
                             rawFloats(fixture("dtypes-decoded.safetensors"), weight.name)),
                     weight.name.c_str());
        }
    }

    void anyRectangleDecodesAsTheProducerDoes_data() { addCases(); }
    void anyRectangleDecodesAsTheProducerDoes() {
        QFETCH(const QString, name);
        const fs::path folder = fixture(name.toStdString());
        const Model model(folder / "model");
        QVERIFY(model.isQuantized());
        std::mt19937 random(1);
        for (const Weight& weight : model.weights()) {
            QVERIFY2(!weight.problem, weight.name.c_str());
            if (!weight.scheme.quantized)
                continue;
            const std::vector<float> expected = rawFloats(folder / "decoded.safetensors", weight.name);
            const Rect whole = Rect::covering(matrixExtent(weight.shape.value()));
            QVERIFY2(areSame(decoded(weight, whole), expected), weight.name.c_str());
            for (int i = 0; i < 12; ++i) {
                const auto below = [&](int64_t limit) { return static_cast<int64_t>(random()) % limit; };
                const Rect rect =
                    Rect{below(whole.rows), below(whole.cols), 1 + below(40), 1 + below(70)}.clippedTo(whole);
                const std::vector<float> part = cut(expected, whole.cols, rect);
                QVERIFY2(areSame(decoded(weight, rect), part), weight.name.c_str());
                const WeightProbe probe = probeWeight({.weight = &weight}, rect.row, rect.col);
                const Coding coding = probe.coding.value();
                QCOMPARE(probe.value, part.front());
                QCOMPARE(coding.scale * (static_cast<float>(probe.code.value()) - coding.zero), part.front());
            }
        }
    }

    void metricsMatchFloat64_data() { addCases(); }
    void metricsMatchFloat64() {
        QFETCH(const QString, name);
        const fs::path folder = fixture(name.toStdString());
        const std::string reference = nlohmann::json::parse(readFile(folder / "case.json")).at("reference");
        std::map<std::string, CsvRow> rows;
        for (const CsvRow& row : parseCsv(tensorCsv(analyse({folder / reference, folder / "model"}))))
            rows[row.at("parameter")] = row;
        const std::vector<CsvRow> sheet = parseCsv(readFile(folder / "expected.csv"));
        QVERIFY(sheet.size() > 5);
        for (const CsvRow& expected : sheet) {
            const CsvRow& row = rows.at(expected.at("parameter"));
            QCOMPARE(row.at("status"), "ok");
            QCOMPARE(row.at("quantized"), expected.at("quantized"));
            for (const auto& [column, text] : expected) {
                if (column == "parameter" || column == "quantized" || column == "code_histogram")
                    continue;
                const double size = numberIn(expected, column == "sum_signed_error" ? "sum_abs_error" : column);
                QVERIFY_CLOSE(numberIn(row, column.starts_with("abs_error_p") ? column + "_sampled" : column),
                              numberIn(expected, column), 1e-6 * std::abs(size));
            }
            const QStringList shares = qs(row.at("code_histogram")).split(u' ');
            const QStringList expectedShares = qs(expected.at("code_histogram")).split(u' ');
            QCOMPARE(shares.size(), expectedShares.size());
            for (qsizetype code = 0; code < shares.size(); ++code)
                QVERIFY_CLOSE(shares[code].toDouble(), expectedShares[code].toDouble(), 1e-8);
        }
    }

    void wrappedZeroPointsAreReported() {
        const auto message = [](const char* name) {
            return recordNamed(analyse({fixture("llama-skewed"), fixture(name) / "model"}),
                               "model.layers.0.mlp.down_proj.weight")
                .candidates[0]
                .message;
        };
        QVERIFY_CONTAINS(message("autoround-wrapped-zeros"), "loaders disagree on");
        QCOMPARE(message("gptqmodel-v2"), "");
    }
};

QTEST_GUILESS_MAIN(TestFormats)
#include "tst_formats.moc"
