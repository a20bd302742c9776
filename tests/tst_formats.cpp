// The decoders against the real producers' own output, on every instruction set.

#include "engine/analysis/zoom.h"
#include "engine/report/metrics.h"
#include "tests/support/answers.h"
#include "tests/support/random_formats.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

/// The folders that have `file`.
void addCases(const char* file = "case.json") {
    QTest::addColumn<QString>("name");
    for (const auto& entry : fs::directory_iterator(fixture(""))) {
        if (fs::exists(entry.path() / "case.json") && fs::exists(entry.path() / file))
            QTest::newRow(entry.path().filename().c_str()) << asQString(entry.path().filename());
    }
}

struct Case {
    fs::path folder;
    fs::path model;
    fs::path reference;
    double tolerance;
};

Case currentCase() {
    QFETCH(const QString, name);
    const fs::path folder = fixture(name.toStdString());
    const auto json = nlohmann::json::parse(readFile(folder / "case.json"));
    return {folder, folder / "model", folder / json.at("reference").get<std::string>(), json.value("tolerance", 0.0)};
}

/// Every tensor of `quantized` finds its partner in the other model, and is near it. Adds up their squared errors.
void verifyPaired(const Report& report, Status onlyInQuantized, bool isSound, double& squaredError) {
    for (const RecordPtr& record : report.tensors) {
        const Entry& entry = record->candidates[0];
        const std::string what = concat(record->name, ": ", statusName(entry.status), " ", entry.message());
        QVERIFY2(!isFailure(entry.status), what.c_str());
        // AutoGPTQ adds biases, and AutoAWQ the scales of an activation.
        const bool isAdded = record->name.ends_with("act.scales") || record->name.ends_with("proj.bias");
        QVERIFY2(entry.status != onlyInQuantized || isAdded, what.c_str());
        if (entry.sums) {
            QVERIFY2(!isSound || entry.sums->squaredError <= 0.5 * entry.sums->referenceSquared, what.c_str());
            squaredError += entry.sums->squaredError;
        }
    }
}

} // namespace

class TestFormats : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() { addSimdTargets(); }
    void init() { useSimdTarget(); }

    void plainTypesDecodeAsTorchDoes() {
        const Model model(fixture("dtypes.safetensors"));
        QCOMPARE(model.weights().size(), 18U);
        for (const Weight& weight : model.weights())
            verifyDecodes(weight, fixture("dtypes-decoded.safetensors"));
    }

    void ggmlTypesDecodeAsGgmlDoes() {
        const Model model(fixture("gguf/types.gguf"));
        QCOMPARE(model.weights().size(), 8 + 2 * kBlockTypes.size());
        for (const Weight& weight : model.weights())
            verifyDecodes(weight, fixture("gguf/types-decoded.safetensors"));
    }

    void torchCheckpointsDecodeAsTorchDoes() {
        for (const char* name : {"zip.bin", "legacy.bin", "nested.ckpt", "protocol4.pt", "sharded"}) {
            const Model model(fixture("torch") / name);
            QCOMPARE(model.weights().size(), 24U);
            for (const Weight& weight : model.weights())
                verifyDecodes(weight, fixture("torch/expected.safetensors"));
        }
    }

    void anyRectangleDecodesAsTheProducerDoes_data() { addCases(); }
    void anyRectangleDecodesAsTheProducerDoes() {
        const Case given = currentCase();
        const Model model(given.model);
        const Model answers(given.folder / "decoded.safetensors");
        for (const Weight& answer : answers.weights())
            verifyDecodes(weightNamed(model, answer.name), given.folder / "decoded.safetensors", given.tolerance);
        QCOMPARE(std::ranges::count_if(model.weights(),
                                       [](const Weight& weight) { return weight.scheme.quantized || weight.problem; }),
                 std::ssize(answers.weights()));
    }

    void metricsMatchFloat64_data() { addCases("expected.csv"); }
    void metricsMatchFloat64() {
        const Case given = currentCase();
        verifyAnswerSheet(analyse({given.reference, given.model}), given.folder / "expected.csv");
    }

    void eitherModelCanBeTheReference_data() { addCases(); }
    void eitherModelCanBeTheReference() {
        const Case given = currentCase();
        const bool isSound = !given.folder.string().ends_with("wrapped-zeros");
        double error = 0;
        double swapped = 0;
        verifyPaired(analyse({given.reference, given.model}), Status::OnlyInCandidate, isSound, error);
        verifyPaired(analyse({given.model, given.reference}), Status::OnlyInReference, isSound, swapped);
        QVERIFY(error > 0);
        if (!fs::exists(given.folder / "unfolded.csv")) // those are measured in the reference's scale
            QVERIFY_CLOSE(swapped, error, 1e-5 * error);
    }

    void foldedScalesAreUndone_data() { addCases("unfolded.csv"); }
    void foldedScalesAreUndone() {
        const Case given = currentCase();
        const Report report = analyse({given.reference, given.model});
        for (const CsvRow& row : parseCsv(readFile(given.folder / "unfolded.csv"))) {
            const Entry& entry = recordNamed(report, row.at("parameter")).candidates[0];
            const double expected = numberIn(row, "relative_l2");
            QVERIFY_CLOSE(metric("relative_l2").of(entry).value(), expected, 1e-5 * expected + 1e-7);
            QCOMPARE(contains(textOf(entry.steps), "unfolded"), expected != numberIn(row, "folded_relative_l2"));
        }
    }

    /// The fixtures are smaller than a tile. These span tiles, slabs and bands, and any way through them must agree.
    void largeLayersDecodeAlikeInAnyPieces_data() {
        QTest::addColumn<QString>("format");
        for (const std::string& format : randomFormatNames())
            QTest::newRow(format.c_str()) << qs(format);
    }
    void largeLayersDecodeAlikeInAnyPieces() {
        QFETCH(const QString, format);

        const Sandbox box;
        const Extent extent = format.startsWith("gpt-oss") ? Extent{512, 768} : Extent{2304, 768};
        const fs::path model = writeRandomModel(box / "c", format.toStdString(), 1, extent);
        const ComparisonPtr comparison =
            pairPaths({writeRandomReference(box / "r", format.toStdString(), 1, extent), model});
        const Operand& operand = comparison->jobs().at(0).candidates[0];
        const std::vector<float> whole = zoom({&operand}, Rect::covering(extent), extent).peak;
        const double squares = std::transform_reduce(whole.begin(), whole.end(), 0.0, std::plus(),
                                                     [](double value) { return value * value; });
        QVERIFY(squares > 0);
        QVERIFY_CLOSE(analyse({box / "r", model}).tensors[0]->candidates[0].sums.value().candidateSquared, squares,
                      1e-6 * squares);
        const Rect part{extent.rows - 301, 123, 300, 519};
        const std::vector<float> values = zoom({&operand}, part, extent).peak;
        for (int64_t row = 0; row < part.rows; ++row)
            QVERIFY(std::equal(&values[row * part.cols], &values[row * part.cols] + part.cols,
                               &whole[(part.row + row) * extent.cols + part.col]));
    }

    void wrappedZeroPointsAreReported() {
        const auto message = [](const char* name) {
            return recordNamed(analyse({fixture("llama-skewed"), fixture(name) / "model"}),
                               "model.layers.0.mlp.down_proj.weight")
                .candidates[0]
                .message();
        };
        QVERIFY_CONTAINS(message("autoround-wrapped-zeros"), "loaders disagree on");
        QCOMPARE(message("gptqmodel-v2"), "");
    }
};

QTEST_GUILESS_MAIN(TestFormats)
#include "tst_formats.moc"
