// Faults that need no reference, faults side by side, and what only looks like a fault.

#include "engine/analysis/diagnosis/rounding.h"
#include "tests/support/edited.h"
#include "tests/support/toy.h"

#include <ranges>

using namespace ql;
using namespace ql::test;

namespace {

constexpr auto kGate = "model.layers.1.mlp.gate_proj";

std::vector<Cause> causesIn(const Report& report, const std::string& layer) {
    std::vector<Cause> causes;
    for (const Diagnosis& diagnosis : recordNamed(report, layer + ".weight").candidates.front().diagnoses)
        causes.push_back(diagnosis.cause);
    return causes;
}

constexpr int64_t kWidth = 1024;

enum class Packing : uint8_t { Gptq, Gguf };

/// Of one layer, rounded in groups of 32 and then changed.
std::vector<Symptom> symptomsAfter(const Sandbox& box, Packing packing,
                                   const std::function<void(Grid&, const std::vector<float>&)>& change, int bits = 4) {
    constexpr Extent kLayer{64, kWidth};
    const GptqSettings settings{.bits = bits, .groupSize = 32};
    const std::vector<float> values = randomWeights(kLayer, 1);
    Grid grid = roundedPlainly(kLayer, values, settings);
    change(grid, values);
    ModelFile().addBf16(concat(kUp, ".weight"), {kLayer.rows, kLayer.cols}, values).save(box / "r");
    writeGptqConfig(ModelFile().addGptq(kUp, grid).save(box / "c"), settings);
    GgufFile().addBlocks(concat(kUp, ".weight"), grid).save(box / "c.gguf");
    const Report report = check({box / "r", box / (packing == Packing::Gguf ? "c.gguf" : "c")});
    return report.tensors.at(0)->candidates.front().diagnoses | std::views::transform(&Diagnosis::symptom) |
           std::ranges::to<std::vector>();
}

} // namespace

class TestVerdicts : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;

    fs::path inBox(const fs::path& name) { return *m_box / name; }
    Report between(const Toy& original, const Toy& candidate, int bits = 4) {
        return check({original.save(inBox("r")), candidate.save(inBox("c"), bits)});
    }

private Q_SLOTS:
    void init() { m_box = std::make_unique<Sandbox>(); }

    void aClippedWeightThatIsMostOfItsInputIsNoDamage() {
        const auto withLargeWeight = [](float size) {
            Toy toy;
            toy.multiply(kUp, [](int64_t, int64_t col) { return col == 9 ? 0.02F : 1; });
            toy.layers.at(kUp)[5 * kSide + 9] = size * peakOf(toy.layers.at(kUp));
            return toy;
        };
        QVERIFY(causesIn(between(withLargeWeight(4), withLargeWeight(2.4F), 8), kUp).empty());
        QVERIFY(!causesIn(between(withLargeWeight(4), withLargeWeight(-2.4F), 8), kUp).empty());
    }

    // As IQ4_XS with an importance matrix does in block 11 of SmolLM2-135M.
    void aGroupThatIsClippedForOneInputIsNoDamageInAGguf() {
        const auto clipOneGroup = [](Grid& grid, const std::vector<float>& values) {
            grid.scale(5, 1) = 0x1p-4F * grid.scale(5, 1);
            for (int64_t col = 32; col < 64; ++col)
                grid.code(5, col) = static_cast<int8_t>(
                    std::clamp<long>(std::lround(values[5 * kWidth + col] / grid.scale(5, 1)), -8, 7));
        };
        QVERIFY(symptomsAfter(*m_box, Packing::Gguf, clipOneGroup).empty());
        QVERIFY(!symptomsAfter(*m_box, Packing::Gptq, clipOneGroup).empty());
        QVERIFY(!symptomsAfter(*m_box, Packing::Gguf, [](Grid& grid, const std::vector<float>&) {
                     grid.scale(5, 1) *= 0x1p-4F;
                 }).empty());
    }

    // As auto-round does in block 29, at 8 bits.
    void clippingEveryGroupIsNoWrongGain() {
        const auto narrowScales = [](Grid& grid, const std::vector<float>&) {
            for (float& scale : grid.scales)
                scale *= 0.875F;
        };
        const auto alsoRoundAgain = [&](Grid& grid, const std::vector<float>& values) {
            narrowScales(grid, values);
            for (size_t i = 0; i < values.size(); ++i)
                grid.codes[i] =
                    static_cast<int8_t>(std::clamp<long>(std::lround(values[i] / grid.scales[i / 32]), -128, 127));
        };
        QVERIFY(symptomsAfter(*m_box, Packing::Gptq, alsoRoundAgain, 8).empty());
        QCOMPARE(symptomsAfter(*m_box, Packing::Gptq, narrowScales, 8), std::vector{Symptom::WrongGain});
    }

    // As GPTQ does there, in the row that has the largest weights.
    void aWeightIsWildOnlyIfItsRowIsCalm() {
        const auto wrapOneCode = [](Grid& grid, const std::vector<float>&) {
            const auto row = std::span(grid.codes).subspan(5 * kWidth, 32);
            *std::ranges::min_element(row) += 12;
        };
        const auto alsoShakeItsRow = [&](Grid& grid, const std::vector<float>& values) {
            wrapOneCode(grid, values);
            for (int64_t col = 32; col < kWidth; ++col)
                grid.code(5, col) = static_cast<int8_t>(std::clamp(grid.code(5, col) + (col % 2 == 0 ? 3 : -3), -8, 7));
        };
        QCOMPARE(symptomsAfter(*m_box, Packing::Gptq, wrapOneCode), std::vector{Symptom::WildWeight});
        QVERIFY(symptomsAfter(*m_box, Packing::Gptq, alsoShakeItsRow).empty());
    }

    void halfOfEveryLayerZeroedIsAnError() {
        Toy toy;
        for (const auto& [name, values] : Toy().layers)
            toy.multiply(name, [](int64_t row, int64_t) { return row < kSide / 2 ? 1.0F : 0.0F; });
        const Report report = between(Toy(), toy);
        QCOMPARE(report.findings.size(), 1U);
        QCOMPARE(report.findings[0].severity, Severity::Error);
        QCOMPARE(report.findings[0].tensors.size(), toy.layers.size());
        QVERIFY_CONTAINS(report.findings[0].seen, "all zeros in 64 rows, the first of which is 64");
    }

    void oneFaultHidesNoOtherInTheModel() {
        Toy toy;
        for (const auto& [name, values] : Toy().layers)
            toy.multiply(name, [](int64_t, int64_t col) { return col < 32 ? 100.0F : 1.0F; });
        toy.norms[kNorm] = randomWeights({1, kSide}, 999);
        const Report report = between(Toy(), toy);
        QCOMPARE(report.findings.size(), 2U);
        QVERIFY_CONTAINS(listOf(report), concat("unexplained-error ", kNorm));
        QCOMPARE(causesIn(report, kUp), std::vector{Cause::Scaled});
        QCOMPARE(causesIn(report, kNorm), std::vector{Cause::Unknown});
    }

    void oneFaultHidesNoOtherInItsTensor() {
        Toy toy;
        toy.multiply(kUp, [](int64_t row, int64_t col) { return row == 9 ? 0.0F : col / 32 == 2 ? -1.0F : 1.0F; });
        const Report report = between(Toy(), toy);
        QCOMPARE(report.findings.size(), 2U);
        const std::string both = report.findings[0].seen + report.findings[1].seen;
        QVERIFY_CONTAINS(both, "all zeros in row 9");
        QVERIFY_CONTAINS(both, "32 columns, the first of which is 64");
    }

    void scatteredZerosAreNotCalledAFactor() {
        Toy toy;
        const Values coins = randomWeights(kExtent, 80);
        toy.multiply(kUp, [&](int64_t row, int64_t col) { return coins[row * kSide + col] < 0 ? 0.0F : 1.0F; });
        const Report report = between(Toy(), toy);
        QCOMPARE(listOf(report), qs(concat("unexplained-error ", kUp)));
        QCOMPARE(causesIn(report, kUp), std::vector{Cause::Unknown});
    }

    void aFactorOfThreePercentIsFoundInAPlainVector() {
        Toy original;
        original.vectors[concat(kUp, ".bias")] = randomWeights({1, kSide}, 50);
        Toy toy = original;
        std::ranges::for_each(toy.vectors.begin()->second, [](float& value) { value *= 1.03F; });
        QVERIFY_CONTAINS(between(original, toy).findings.at(0).advice, "the reference times 1.03");
    }

    void aTensorOfZerosIsFoundWithoutAReference() {
        Toy toy;
        toy.multiply(kUp, [](int64_t, int64_t) { return 0.0F; });
        for (const int bits : {4, 16})
            QCOMPARE(listOf(check({toy.save(inBox("c"), bits)})), qs(concat("zero-tensor ", kUp)));
        Toy withBias;
        withBias.vectors[concat(kUp, ".bias")] = Values(kSide, 0);
        QCOMPARE(listOf(check({withBias.save(inBox("c"), 4)})), "");
    }

    void badScalesAreFoundWithoutAReference_data() {
        QTest::addColumn<QString>("scale");
        QTest::addColumn<float>("value");
        QTest::addColumn<QString>("code");
        for (const char* scale : {"mlp.up_proj.input_scale", "self_attn.k_scale", "mlp.up_proj.input_global_scale"}) {
            QTest::addRow("%s is 0", scale) << scale << 0.0F << "zero-scale";
            QTest::addRow("%s is NaN", scale) << scale << NAN << "non-finite";
            QTest::addRow("%s is infinite", scale) << scale << INFINITY << "non-finite";
        }
    }
    void badScalesAreFoundWithoutAReference() {
        QFETCH(const QString, scale);
        QFETCH(const float, value);
        QFETCH(const QString, code);
        const std::string name = "model.layers.1." + scale.toStdString();
        Toy toy;
        toy.vectors[name] = {0.25F};
        QCOMPARE(listOf(check({toy.save(inBox("c"))})), "");
        toy.vectors[name] = {value};
        for (const Report& report : {check({toy.save(inBox("c"))}), between(Toy(), toy, 16)}) {
            QVERIFY2(report.findings.size() == 1, qPrintable(listOf(report)));
            QCOMPARE(qs(codeName(report.findings[0].code)), code);
            QCOMPARE(report.findings[0].severity, Severity::Error);
            QVERIFY_CONTAINS(report.findings[0].seen, name);
        }
    }

    void anAdapterWhoseBIsZeroIsFound() {
        const auto adapterWith = [&](const Values& up) {
            writeFile(inBox("a/adapter_config.json"), R"({"peft_type":"LORA","r":4,"lora_alpha":8})");
            return ModelFile()
                .addF32(concat("base_model.model.", kUp, ".lora_A.weight"), {4, kSide}, randomWeights({4, kSide}, 1))
                .addF32(concat("base_model.model.", kUp, ".lora_B.weight"), {kSide, 4}, up)
                .save(inBox("a"), "adapter_model.safetensors");
        };
        QCOMPARE(listOf(check({adapterWith(randomWeights({kSide, 4}, 2))})), "");
        QVERIFY_CONTAINS(listOf(check({adapterWith(Values(4 * kSide, 0))})), "empty-adapter");
    }

    void aTensorThatOnlyTheCandidateHasIsChecked() {
        Toy toy;
        toy.vectors[concat(kUp, ".bias")] = Values(kSide, NAN);
        QVERIFY_CONTAINS(listOf(between(Toy(), toy)), concat("non-finite ", kUp, ".bias"));
    }

    void aFaultOfTheReferenceIsSaidToBeThere() {
        Toy original;
        original.layers[kUp][3] = NAN;
        const Report report = between(original, Toy());
        QCOMPARE(listOf(report), qs(concat("non-finite ", kUp)));
        QVERIFY(!report.findings[0].candidate);
    }

    void aReferenceThatIsNearZeroIsNoFault() {
        Toy toy;
        toy.multiply(kUp, [](int64_t, int64_t) { return 1e-7F; });
        const Report report = between(toy, toy);
        QCOMPARE(listOf(report), qs(concat("near-zero-reference ", kUp)));
        QCOMPARE(report.findings[0].severity, Severity::Info);
        toy.multiply(kUp, [](int64_t, int64_t) { return 0.0F; });
        QCOMPARE(listOf(between(toy, toy)), "");
    }

    void aRoutersBiasIsJudgedAgainstItsSpread() {
        constexpr auto kBias = "model.layers.0.mlp.gate.e_score_correction_bias";
        for (const auto& [offset, expected] : {std::pair{0.0F, ""}, {7.0F, "router-bias"}}) {
            Values values = randomWeights({1, 64}, 3);
            std::ranges::for_each(values, [own = offset](float& value) { value += own; });
            const Report report = check({ModelFile().addF32(kBias, {64}, values).save(inBox("r")),
                                         ModelFile().addBf16(kBias, {64}, values).save(inBox("c"))});
            QCOMPARE(listOf(report).section(u' ', 0, 0), expected);
        }
    }

    void anExpertIsJudgedAgainstItsPeers() {
        const auto expert = [](int index) { return concat("model.layers.0.mlp.experts.", index, ".up_proj"); };
        Toy original;
        for (int index = 0; index < 8; ++index)
            original.layers[expert(index)] = randomWeights(kExtent, 100 + index);
        QCOMPARE(listOf(between(original, original)), "");
        for (const auto& [factor, code] : {std::pair{1.075F, "outlier-expert "}, {2.0F, "unexplained-error "}}) {
            Toy toy = original;
            toy.multiply(expert(5), [own = factor](int64_t, int64_t) { return own; });
            QCOMPARE(listOf(between(original, toy)), qs(code + expert(5)));
        }
    }

    void aFewScatteredInputsThatGptqZeroedAreANote() {
        Toy toy;
        toy.multiply(kUp, [](int64_t, int64_t col) { return col == 17 || col == 90 ? 0.0F : 1.0F; });
        QCOMPARE(listOf(between(Toy(), toy)), qs(concat("dead-inputs ", kUp)));
        // No quantizer has been at a plain tensor, and no calibration leaves out a quarter of what a norm gives.
        QCOMPARE(listOf(between(Toy(), toy, 16)), qs(concat("unexplained-error ", kUp)));
        toy.multiply(kUp, [](int64_t, int64_t col) { return col % 4 == 0 ? 0.0F : 1.0F; });
        QCOMPARE(listOf(between(Toy(), toy)), qs(concat("unexplained-error ", kUp)));
    }

    void aFoldUnderUnknownNamesIsANoteIfBothSidesAreThere() {
        Toy original;
        original.norms["model.layers.1.odd_norm"] = Values(kSide, 1);
        original.layers["model.layers.1.odd_layer"] = randomWeights(kExtent, 60);
        Toy toy = original;
        toy.multiply("model.layers.1.odd_layer", [](int64_t, int64_t col) { return factorOf(col); });
        QCOMPARE(listOf(between(original, toy)), "unexplained-error model.layers.1.odd_layer");
        for (int64_t input = 0; input < kSide; ++input)
            toy.norms["model.layers.1.odd_norm"][input] /= factorOf(input);
        QCOMPARE(listOf(between(original, toy)), "unknown-fold model.layers.1.odd_layer");
    }

    void aSwapIsNotNamedIfTheOtherTensorOnlyResemblesIt() {
        Toy toy;
        std::ranges::transform(toy.layers[kGate], randomWeights(kExtent, 70), toy.layers[kUp].begin(), std::plus());
        QCOMPARE(causesIn(between(Toy(), toy, 8), kUp), std::vector{Cause::Unknown});
    }
};

QTEST_GUILESS_MAIN(TestVerdicts)
#include "tst_verdicts.moc"
