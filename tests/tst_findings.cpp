// Each fault is planted in a sound model, and must give its finding on its tensor, and no other.

#include "engine/report/summary.h"
#include "tests/support/edited.h"
#include "tests/support/toy.h"

#include <bit>
#include <set>

using namespace ql;
using namespace ql::test;

namespace {

float at(const Values& values, int64_t row, int64_t col) {
    return values[row * kSide + col];
}

fs::path referenceOf(const fs::path& folder) {
    return folder / nlohmann::json::parse(readFile(folder / "case.json")).at("reference").get<std::string>();
}

struct Fault {
    const char* words;
    std::string tensor;
    std::function<void(Toy&)> plant;
};

Fault inUp(const char* words, float (*valueAt)(const Values&, int64_t, int64_t)) {
    return {words, kUp, [valueAt](Toy& toy) { toy.change(kUp, valueAt); }};
}

float hadamardAt(const Values& values, int64_t row, int64_t col) {
    float sum = 0;
    for (unsigned k = 0; k < 16; ++k)
        sum += at(values, row, col / 16 * 16 + k) *
               (std::popcount(k & static_cast<unsigned>(col)) % 2 == 0 ? 0.25F : -0.25F);
    return sum;
}

const std::vector<Fault>& faults() {
    constexpr auto kQuery = "model.layers.3.self_attn.q_proj";
    static const std::vector<Fault> all{
        inUp("all zeros", [](const Values&, int64_t, int64_t) { return 0.0F; }),
        inUp("the reference times 2", [](const Values& v, int64_t r, int64_t c) { return 2.02F * at(v, r, c); }),
        inUp("the reference transposed", [](const Values& v, int64_t r, int64_t c) { return at(v, c, r); }),
        inUp("halves are swapped",
             [](const Values& v, int64_t r, int64_t c) { return at(v, (r + kSide / 2) % kSide, c); }),
        inUp("inputs are right", [](const Values& v, int64_t r, int64_t c) { return at(v, r, (c * 5 + 1) % kSide); }),
        inUp("cause is unknown", hadamardAt), // no GPTQ layer says whether it is rotated
        inUp("Each input is multiplied",
             [](const Values& v, int64_t r, int64_t c) { return at(v, r, c) * factorOf(c); }),
        inUp("Each output is multiplied",
             [](const Values& v, int64_t r, int64_t c) { return at(v, r, c) * factorOf(r); }),
        {"no fault that can be undone fits", kUp, [](Toy& toy) { toy.layers[kUp] = randomWeights(kExtent, 99); }},
        {"the two were swapped", "model.layers.1.mlp.",
         [](Toy& toy) { toy.layers[kUp].swap(toy.layers["model.layers.1.mlp.gate_proj"]); }},
        {"q and k were left unpermuted", kQuery,
         [](Toy& toy) {
             toy.change(kQuery, [](const Values& v, int64_t r, int64_t c) {
                 return at(v, r / 32 * 32 + r % 2 * 16 + r % 32 / 2, c);
             });
         }},
        {"the reference plus 1", kNorm,
         [](Toy& toy) { std::ranges::for_each(toy.norms[kNorm], [](float& value) { ++value; }); }},
        {"No layer was found to make up", kNorm, [](Toy& toy) {
             for (int64_t k = 0; k < kSide; ++k)
                 toy.norms[kNorm][k] *= factorOf(k);
         }}};
    return all;
}

/// As bitsandbytes rounds, and then moved by `noise` times other weights.
void passThroughNf4(Values& values, float noise) {
    constexpr auto kLevels =
        std::to_array<float>({-1, -0.6961928F, -0.5250731F, -0.3949175F, -0.2844414F, -0.1847734F, -0.09105004F, 0,
                              0.0795803F, 0.1609302F, 0.2461123F, 0.3379152F, 0.4407098F, 0.562617F, 0.7229568F, 1});
    const Values moves = randomWeights(kExtent, 77);
    for (size_t first = 0; first < values.size(); first += 64) {
        const float peak = std::abs(
            std::ranges::max(std::span(values).subspan(first, 64), {}, [](float value) { return std::abs(value); }));
        for (size_t i = first; i < first + 64; ++i)
            values[i] =
                peak * std::ranges::min(kLevels, {}, [&](float level) { return std::abs(level * peak - values[i]); }) +
                noise * moves[i];
    }
}

} // namespace

class TestFindings : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;

    fs::path inBox(const fs::path& name) { return *m_box / name; }
    Report against(const Toy& candidate, int bits = 4) {
        return check({Toy().save(inBox("r")), candidate.save(inBox("c"), bits)});
    }
    fs::path copyOf(const fs::path& model) {
        fs::copy(model, inBox("copy"));
        return inBox("copy");
    }

private Q_SLOTS:
    void init() { m_box = std::make_unique<Sandbox>(); }

    void aSoundModelHasNoFinding() {
        for (const int bits : {2, 3, 4, 8, 16}) {
            QCOMPARE(listOf(against(Toy(), bits)), "");
            QCOMPARE(listOf(check({inBox("c")})), "");
        }
        QCOMPARE(listOf(check({demo("original"), demo("w4"), demo("mixed")})), "");
    }

    void noRealProducerGetsAnError_data() { addSafetensorsCases(); }
    void noRealProducerGetsAnError() {
        QFETCH(const QString, name);
        const fs::path folder = fixture(name.toStdString());
        // These two are broken as their own loaders read them.
        const bool isBroken = name == "autoround-wrapped-zeros" || name == "autogptq-wrapped-zeros";
        const Report report = check({referenceOf(folder), folder / "model"});
        const auto isError = [](const Finding& finding) { // most fixtures keep only a few of their layers
            return finding.severity == Severity::Error && finding.code != FindingCode::MissingTensor;
        };
        QVERIFY2(isBroken == std::ranges::any_of(report.findings, isError), qPrintable(listOf(report)));
        if (isBroken)
            QVERIFY_CONTAINS(report.findings.front().message(), "wrapped around");
        QCOMPARE(std::ranges::count(check({folder / "model"}).findings, Severity::Error, &Finding::severity), 0);
    }

    void theCauseOfALargeErrorIsNamed_data() {
        QTest::addColumn<size_t>("index");
        QTest::addColumn<int>("bits");
        for (size_t index = 0; index < faults().size(); ++index) {
            for (const int bits : {4, 8, 16})
                QTest::addRow("%s, %d bits", faults()[index].words, bits) << index << bits;
        }
    }
    void theCauseOfALargeErrorIsNamed() {
        QFETCH(const size_t, index);
        QFETCH(const int, bits);
        const Fault& fault = faults()[index];
        Toy toy;
        fault.plant(toy);
        const Report report = against(toy, bits);
        QVERIFY_CONTAINS(listOf(report), "unexplained-error " + fault.tensor);
        QVERIFY2(report.findings.size() == 1, qPrintable(listOf(report)));
        QVERIFY_CONTAINS(report.findings[0].message(), fault.words);
    }

    void heavyTailsMakeAnOutlierAndNoError() {
        Toy toy;
        toy.change(kUp,
                   [](const Values& v, int64_t r, int64_t c) { return at(v, r, c) * (c % 32 == 0 ? 20.0F : 1.0F); });
        const Report report = check({toy.save(inBox("r")), toy.save(inBox("c"), 8)});
        QCOMPARE(listOf(report), qs(concat("outlier-tensor ", kUp)));
    }

    void oneWildWeightIsFound() {
        const Report report = check({demo("original"), demo("damaged")});
        QCOMPARE(listOf(report),
                 "unexplained-error model.layers.2.mlp.up_proj, outlier-weight model.layers.1.self_attn.o_proj");
        QVERIFY_CONTAINS(report.findings[1].message(), "Weight [92, 64]");
        Toy toy;
        toy.layers[kUp][5 * kSide + 7] = 1e4;
        QVERIFY_CONTAINS(against(toy, 16).findings.at(0).message(), "Weight [5, 7]");
    }

    void anotherModelIsOneFinding() {
        const Report unrelated = against(Toy(1000));
        QCOMPARE(unrelated.findings.size(), 1U);
        QCOMPARE(qs(codeName(unrelated.findings[0].code)), "wrong-reference");
        Toy tuned;
        for (auto& [name, values] : tuned.layers)
            std::ranges::transform(values, randomWeights(kExtent, 5000), values.begin(),
                                   [](float w, float d) { return w + d / 20; });
        const Report report = against(tuned, 16);
        QCOMPARE(report.findings.size(), 1U);
        QVERIFY_CONTAINS(report.findings[0].message(), "fine-tune");
        // Between two quantizations there is no original to be wrong.
        QCOMPARE(listOf(check({Toy().save(inBox("a"), 4), Toy(1000).save(inBox("b"), 4)})), "");
    }

    void mislabelledZeroPointsAreFoundWithAndWithoutAReference_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        QTest::newRow("too low") << "autoround-asym" << R"("packing_format": "auto_round")"
                                 << R"("packing_format": "auto_round:auto_gptq")";
        QTest::newRow("one step too high")
            << "autogptq-desc-act" << R"("sym")" << R"("checkpoint_format": "gptq_v2", "sym")";
        QTest::newRow("too high") << "autoround-sym" << "auto_round:auto_gptq" << "auto_round";
    }
    void mislabelledZeroPointsAreFoundWithAndWithoutAReference() {
        QFETCH(const QString, name);
        QFETCH(const QString, from);
        QFETCH(const QString, to);
        const fs::path model = copyOf(fixture(name.toStdString()) / "model");
        writeFile(model / "config.json", qs(readFile(model / "config.json")).replace(from, to).toStdString());
        for (const Report& report : {check({model}), check({referenceOf(fixture(name.toStdString())), model})}) {
            QVERIFY2(std::ranges::count(report.findings, Severity::Error, &Finding::severity) == 1,
                     qPrintable(listOf(report)));
            QCOMPARE(qs(codeName(report.findings[0].code)), "zero-point-convention");
            QVERIFY_CONTAINS(report.findings[0].message(), QTest::currentDataTag());
        }
    }

    void nanScalesInAFewExpertsAreOneFinding() {
        ModelFile file;
        for (int expert = 0; expert < 8; ++expert) {
            Values values = randomWeights(kExtent, expert);
            file.addGptq(concat("model.layers.0.mlp.experts.", expert, ".up_proj"), kExtent, values, {4, 32});
        }
        Edited edited(file.save(inBox("c")) / "model.safetensors");
        for (const int expert : {2, 5})
            edited.overwrite(concat("model.layers.0.mlp.experts.", expert, ".up_proj.scales"), "\x01\x7e");
        edited.save(inBox("c/model.safetensors"));
        const Report report = check({inBox("c")});
        QCOMPARE(listOf(report), "non-finite model.layers.0.mlp.experts.2.up_proj");
        QVERIFY_CONTAINS(report.findings[0].message(), "64 weights");
        QCOMPARE(report.findings[0].tensors, (std::vector{TensorId{2}, TensorId{5}}));
    }

    void codesWithoutTheirScalesAreFoundInEveryFormat_data() { addSafetensorsCases(); }
    void codesWithoutTheirScalesAreFoundInEveryFormat() {
        QFETCH(const QString, name);
        const fs::path model = copyOf(fixture(name.toStdString()) / "model");
        fs::remove(model / "model.safetensors.index.json");
        const Edited whole(model / "model.safetensors");
        const Pattern needed(
            R"(([._]scales|qzeros|weight_scale(_inv|_2)?|_scale_inv|weight_global_scale|absmax|quant_map|SCB|\.s[uv]h|scale_weight|bitsandbytes__\w+)$)");
        std::set<std::string> tried;
        for (const auto& [tensor, entry] : whole.header.items()) {
            if (!needed.matches(tensor) || contains(tensor, "input_") || contains(tensor, "act.") ||
                !tried.insert(tensor.substr(tensor.rfind('.'))).second)
                continue;
            Edited edited = whole;
            edited.header.erase(tensor);
            edited.save(model / "model.safetensors");
            const Report report = check({model});
            const QString expected = "missing-companion " + qs(tensor).section(u'.', 0, 0);
            QVERIFY2(
                listOf(report).startsWith(expected),
                qPrintable(qs(tensor) + ": " + listOf(report) + qs(join(problemsOf(report, kFirstCandidate), ";"))));
        }
        QVERIFY(!tried.empty());
    }

    void aCutOrMissingShardIsOneFinding() {
        const fs::path model = copyOf(demo("w4"));
        fs::resize_file(model / "model.safetensors", 600'000);
        const Report cut = check({demo("original"), model});
        QCOMPARE(cut.findings.size(), 1U);
        QCOMPARE(qs(codeName(cut.findings[0].code)), "damaged-file");
        QVERIFY(cut.findings[0].tensors.size() > 1);
        fs::copy(demo("w4/model.safetensors"), model / "model-00001-of-00003.safetensors");
        fs::remove(model / "model.safetensors");
        const Report missing = check({model});
        QCOMPARE(listOf(missing), "damaged-file");
        QVERIFY_CONTAINS(missing.findings[0].message(),
                         "model-00002-of-00003.safetensors: the file is missing (and 1 more file)");
    }

    void layersThatWereSkippedOrDroppedAreFound() {
        Toy skipped;
        skipped.bits[kUp] = 16;
        QCOMPARE(listOf(against(skipped)), qs(concat("config-mismatch ", kUp)));
        Toy dropped;
        dropped.layers.erase(kUp);
        const Report report = against(dropped);
        QCOMPARE(listOf(report), qs(concat("missing-tensor ", kUp)));
        QCOMPARE(report.findings[0].severity, Severity::Error);
    }

    void droppedExpertsAndBlocksAreFoundWithoutAReference() {
        const fs::path model = copyOf(fixture("qwen3-moe"));
        QCOMPARE(listOf(check({model})), "");
        Edited edited(model / "model.safetensors");
        edited.header.erase("model.layers.0.mlp.experts.1.up_proj.weight");
        edited.save(model / "model.safetensors");
        QVERIFY_CONTAINS(check({model}).findings.at(0).message(),
                         "2 experts, but mlp.experts.up_proj of block 0 lacks 1");
        writeFile(Toy().save(inBox("toy")) / "config.json", R"({"num_hidden_layers": 7})");
        QVERIFY_CONTAINS(check({inBox("toy")}).findings.at(0).message(), "lacks 5-6");
    }

    void visionTensorsMayBeDroppedFromAGgufOnly() {
        const Values values(4, 1);
        const fs::path reference = ModelFile()
                                       .addF32("model.norm.weight", {4}, values)
                                       .addF32("visual.proj.weight", {4}, values)
                                       .save(inBox("r"));
        QCOMPARE(listOf(check({reference, ModelFile().addF32("model.norm.weight", {4}, values).save(inBox("c"))})),
                 "missing-tensor visual.proj");
        QCOMPARE(listOf(check({reference, GgufFile()
                                              .addText("general.architecture", "olmo2")
                                              .addF32("output_norm.weight", {4}, values)
                                              .save(inBox("c.gguf"))})),
                 "");
    }

    void rulesThatDoNothingOrSplitAGroupAreFound() {
        Toy toy;
        toy.bits[kUp] = 8;
        toy.save(inBox("c"), 4);
        writeFile(inBox("c/config.json"),
                  R"({"quantization_config":{"quant_method":"gptq","bits":4,"group_size":32,"dynamic":{
            "+:.*1.mlp.up":{"bits":8}, "+:.*1.mlp.up_proj":{"bits":2}, "+:.*mpl":{"bits":2}}}})");
        QCOMPARE(listOf(check({inBox("c")})),
                 "fused-group-conflict model.layers.1.mlp.gate_proj, dead-rule, shadowed-rule");
    }

    void rowsThatForcedOtherTypesAreNoted() {
        const Report report =
            check({GgufFile()
                       .addText("general.architecture", "made-up")
                       .addNumber("general.file_type", 15)
                       .addTensor("blk.0.ffn_up.weight", {4, 96}, 8, std::string(size_t{12} * 34, '\1'))
                       .addTensor("blk.0.ffn_down.weight", {4, 256}, 12, std::string(size_t{4} * 144, '\1'))
                       .save(inBox("m.gguf"))});
        QCOMPARE(listOf(report), "type-fallback blk.0.ffn_up");
        QVERIFY_CONTAINS(report.findings[0].message(),
                         "called Q4_K_M, but 1 tensor with 27.3% of the weights fell back to Q8_0");
    }

    void anOriginalThatWasQuantizedBeforeIsFound() {
        for (const float noise : {0.0F, 0.01F}) {
            Toy toy;
            for (auto& [name, values] : toy.layers)
                passThroughNf4(values, noise);
            const Report report = check({toy.save(inBox("r")), toy.save(inBox("c"), 4)});
            QCOMPARE(listOf(report), "already-quantized model.layers.0.mlp.gate_proj");
            QVERIFY(!report.findings[0].candidate && contains(report.findings[0].message(), "NF4"));
        }
        Toy decoded;
        for (auto& [name, values] : decoded.layers)
            ModelFile().addGptq(name, kExtent, values, {4, 32});
        QVERIFY_CONTAINS(check({decoded.save(inBox("d"))}).findings.at(0).message(), "4-bit codes");
    }
};

QTEST_GUILESS_MAIN(TestFindings)
#include "tst_findings.moc"
