// The decoders against the real producers' own output, on every instruction set.

#include "tests/support/answers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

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
        QFETCH(const QString, name);
        const fs::path folder = fixture(name.toStdString());
        const Model model(folder / "model");
        QVERIFY(model.isQuantized());
        for (const Weight& weight : model.weights()) {
            if (weight.scheme.quantized || weight.problem)
                verifyDecodes(weight, folder / "decoded.safetensors");
        }
    }

    void metricsMatchFloat64_data() { addCases(); }
    void metricsMatchFloat64() {
        QFETCH(const QString, name);
        const fs::path folder = fixture(name.toStdString());
        const std::string reference = nlohmann::json::parse(readFile(folder / "case.json")).at("reference");
        verifyAnswerSheet(analyse({folder / reference, folder / "model"}), folder / "expected.csv");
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
