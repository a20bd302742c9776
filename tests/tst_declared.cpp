#include "engine/findings/findings.h"
#include "engine/overrides/wildcard.h"
#include "engine/report/export/json_report.h"
#include "engine/report/import/import.h"
#include "tests/support/edited.h"

using namespace ql;
using namespace ql::test;

namespace {

constexpr int64_t kSide = 32;
constexpr auto kFirstOutput = "model.layers.0.self_attn.o_proj";
constexpr auto kGate = "model.layers.1.mlp.gate_proj";
constexpr auto kUp = "model.layers.1.mlp.up_proj";

enum class Stored : uint8_t { Plain, Bnb8, Fp8, Nvfp4 };

/// Two blocks and a head, as the quantizers lay them out.
struct Upload {
    std::map<std::string, Stored> layers{{"lm_head", Stored::Plain}};
    /// The scalar scales of all layers that are quantized, which are 0.5 unless a test sets or erases them.
    std::map<std::string, float> scales;
    std::string config;

    Upload(Stored format, std::string quantization) : config(std::move(quantization)) {
        for (const char* block : {"0", "1"}) {
            for (const char* kind :
                 {"self_attn.q_proj", "self_attn.k_proj", "self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj"})
                store(concat("model.layers.", block, ".", kind), format);
        }
    }

    Upload& store(const std::string& layer, Stored format) {
        layers[layer] = format;
        std::erase_if(scales, [&](const auto& scale) { return scale.first.starts_with(layer + "."); });
        if (format == Stored::Fp8 || format == Stored::Nvfp4) {
            scales[layer + ".input_scale"] = 0.5F;
            scales[layer + (format == Stored::Fp8 ? ".weight_scale" : ".weight_scale_2")] = 0.5F;
        }
        return *this;
    }

    fs::path save(const fs::path& folder) const { // NOLINT(*-nodiscard)
        const auto codes = [](int64_t count) { return std::string(static_cast<size_t>(count), '\x31'); };
        ModelFile file;
        for (const auto& [layer, format] : layers) {
            const std::string weight = layer + ".weight";
            switch (format) {
            case Stored::Plain: file.addBf16(weight, {kSide, kSide}, randomWeights({kSide, kSide}, 1)); break;
            case Stored::Fp8: file.addBytes(weight, "F8_E4M3", {kSide, kSide}, codes(kSide * kSide)); break;
            case Stored::Bnb8:
                file.addBytes(weight, "I8", {kSide, kSide}, codes(kSide * kSide))
                    .addF32(layer + ".SCB", {kSide}, std::vector<float>(kSide, 1));
                break;
            case Stored::Nvfp4:
                file.addBytes(weight, "U8", {kSide, kSide / 2}, codes(kSide * kSide / 2))
                    .addBytes(layer + ".weight_scale", "F8_E4M3", {kSide, kSide / 16}, codes(kSide * kSide / 16));
                break;
            }
        }
        for (const auto& [name, value] : scales)
            file.addF32(name, {}, std::span(&value, 1));
        writeFile(
            file.save(folder) / "config.json",
            concat(R"({"model_type":"made_up")", config.empty() ? "" : R"(,"quantization_config":)", config, "}"));
        return folder;
    }
};

/// "error config-mismatch lm_head.weight" for each warning and error.
QString faultsIn(const Report& report) {
    std::vector<std::string> faults;
    for (const Finding& finding : report.findings) {
        if (finding.severity != Severity::Info)
            faults.push_back(concat(severityName(finding.severity), " ", codeName(finding.code), " ",
                                    withoutSuffix(finding.tensor, ".weight")));
    }
    return qs(join(faults, ", "));
}

Report checked(const Upload& upload) {
    const Sandbox box;
    return check({upload.save(box / "model")});
}

QString faultsOf(const Upload& upload) {
    return faultsIn(checked(upload));
}

QString mismatchAt(std::string_view layer) {
    return qs(concat("error config-mismatch ", layer));
}

std::string bnb(std::string_view skipped) {
    return concat(R"({"quant_method":"bitsandbytes","load_in_8bit":true,"llm_int8_skip_modules":)", skipped, "}");
}
std::string fp8(std::string_view settings) {
    return concat(R"({"quant_method":"fp8",)", settings, "}");
}
std::string nvfp4(std::string_view excluded) {
    return concat(R"({"quant_method":"modelopt","quant_algo":"NVFP4","ignore":[)", excluded, "]}");
}

} // namespace

class TestDeclared : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLayerIsUnquantizedIfAndOnlyIfItIsExcluded_data() {
        QTest::addColumn<int>("format");
        QTest::addColumn<QString>("without");
        const auto row = [](Stored format, const std::string& with, const std::string& without) {
            QTest::newRow(with.c_str()) << static_cast<int>(format) << qs(without);
        };
        row(Stored::Bnb8, bnb(R"(["lm_head","model.layers.0.self_attn.o_proj"])"), bnb("null"));
        row(Stored::Bnb8, bnb(R"(["lm_head","0.self_attn.o_proj"])"), bnb(R"(["lm_head"])"));
        row(Stored::Fp8, fp8(R"("modules_to_not_convert":["model.layers.0.self_attn.o_proj"])"),
            fp8(R"("fmt":"e4m3")"));
        row(Stored::Fp8, fp8(R"("ignored_layers":["model.layers.0.self_attn.o_proj"])"), fp8(R"("ignored_layers":[])"));
        row(Stored::Fp8,
            R"({"quant_method":"fbgemm_fp8","modules_to_not_convert":["model.layers.0.self_attn.o_proj"]})",
            R"({"quant_method":"fbgemm_fp8"})");
        row(Stored::Nvfp4, nvfp4(R"("model.layers.0.*.o_proj")"), nvfp4(R"("lm_head")"));
        row(Stored::Nvfp4,
            R"({"producer":{"name":"modelopt"},"quantization":{"quant_algo":"NVFP4","exclude_modules":["*0.self_attn.o*"]}})",
            R"({"producer":{"name":"modelopt"},"quantization":{"quant_algo":"NVFP4"}})");
    }
    void aLayerIsUnquantizedIfAndOnlyIfItIsExcluded() {
        QFETCH(const int, format);
        QFETCH(const QString, without);
        Upload excluding(static_cast<Stored>(format), QTest::currentDataTag());
        Upload silent(static_cast<Stored>(format), without.toStdString());
        QCOMPARE(faultsOf(silent), "");
        QCOMPARE(faultsOf(excluding), mismatchAt(kFirstOutput));
        QCOMPARE(faultsOf(silent.store(kFirstOutput, Stored::Plain)), mismatchAt(kFirstOutput));
        QCOMPARE(faultsOf(excluding.store(kFirstOutput, Stored::Plain)), "");
    }

    void aListOfSkipsReplacesTheDefaultOne() {
        QCOMPARE(faultsOf(Upload(Stored::Bnb8, bnb(R"(["visual"])"))), mismatchAt("lm_head"));
        QCOMPARE(faultsOf(Upload(Stored::Bnb8, bnb(R"(["visual"])")).store("lm_head", Stored::Bnb8)), "");
        QCOMPARE(faultsOf(Upload(Stored::Bnb8, bnb("null")).store("lm_head", Stored::Bnb8)), mismatchAt("lm_head"));
    }

    void layersThatModelsKeepByThemselvesNeedNoEntry() {
        Upload upload(Stored::Fp8, fp8(R"("fmt":"e4m3")"));
        upload.store("model.layers.0.self_attn.indexer.wk", Stored::Fp8);
        for (const char* layer : {"model.layers.0.self_attn.indexer.weights_proj", "model.layers.1.eh_proj",
                                  "model.layers.1.mlp.gate", "model.visual.blocks.0.mlp.up_proj"})
            upload.store(layer, Stored::Plain);
        QCOMPARE(faultsOf(upload), "");
    }

    void anEntryMayHaveOtherWrappersOrTheFusedName() {
        const std::string excluded = R"("model.language_model.layers.1.mlp.gate_up_proj")";
        Upload upload(Stored::Nvfp4, nvfp4(excluded));
        QCOMPARE(faultsOf(upload.store(kGate, Stored::Plain).store(kUp, Stored::Plain)), "");
        // transformers does not find this entry, so its own output has these layers packed.
        QCOMPARE(faultsOf(Upload(Stored::Bnb8, bnb(R"(["lm_head","layers.1.mlp"])"))), "");
    }

    void eachLayerOfAMixHasItsOwnScheme() {
        Upload upload(Stored::Plain, R"({"quant_method":"modelopt","quant_algo":"MIXED_PRECISION","quantized_layers":{
            "model.layers.0.self_attn.o_proj":{"quant_algo":"FP8"},
            "model.layers.1.mlp.experts":{"quant_algo":"NVFP4","group_size":16}}})");
        upload.store("model.layers.1.mlp.experts.0.up_proj", Stored::Nvfp4);
        QCOMPARE(faultsOf(upload.store(kFirstOutput, Stored::Fp8)), "");
        QCOMPARE(faultsOf(upload.store(kFirstOutput, Stored::Nvfp4)), mismatchAt(kFirstOutput));
    }

    void wildcardsStandForAnyText() {
        QVERIFY(fitsWildcard("a.b.c", "a*") && fitsWildcard("a.b.c", "*.b.*") && fitsWildcard("abab", "*ab"));
        QVERIFY(!fitsWildcard("a.b.c", "a.b") && !fitsWildcard("ab", "ab*b") && !fitsWildcard("a.b", "*b*a*"));
    }

    void aModelOptConfigOpensAlone() {
        const Sandbox box;
        writeFile(box / "hf_quant_config.json", R"({"producer":{"name":"modelopt"},"quantization":{"quant_algo":"FP8",
            "exclude_modules":["lm_head","model.layers.0.self_attn*","model.layers.3.mlp.down_proj"]}})");
        const Overrides overrides = *importFile(box / "hf_quant_config.json").candidates.at(0).overrides;
        QCOMPARE(overrides.defaults.text(), "8-bit FP8");
        QCOMPARE(overrides.layers.size(), 2U);
        QCOMPARE(overrides.rules.at(1).verdict, Verdict::Unknown);
        QCOMPARE(overrides.rules.at(2).wins, 1U);
    }

    void aConfigOverPlainTensorsIsNamedByItsMethod() {
        for (const std::string& config :
             {bnb("null"), fp8(R"("fmt":"e4m3")"), nvfp4(""), std::string(R"({"quant_method":"gptq","bits":4})"),
              std::string(R"({"quant_method":"awq","bits":4})")}) {
            const Report report = checked(Upload(Stored::Plain, config));
            QCOMPARE(faultsIn(report), mismatchAt("model.layers.0.mlp.gate_proj"));
            QVERIFY_CONTAINS(report.findings[0].seen, nlohmann::json::parse(config).value("quant_method", ""));
            QVERIFY_CONTAINS(report.findings[0].seen, "9 more layers, but no layer is stored quantized");
        }
        QCOMPARE(faultsOf(Upload(Stored::Plain, fp8(R"("dequantize":true)"))), "");
    }

    void serversThatLookAtTheTensorsAreSpared() {
        const Sandbox box;
        const fs::path model = box / "m";
        fs::copy(fixture("autoround-sym/model"), model);
        // A plain layer in place of the packed one, beside the same config.
        Edited edited(model / "model.safetensors");
        for (const char* part : {".qweight", ".qzeros", ".scales"})
            edited.header.erase(concat(kFirstOutput, part));
        const std::string bytes(2 * kSide * kSide, '\1');
        edited.header[concat(kFirstOutput, ".weight")] = {
            {"dtype", "BF16"},
            {"shape", {kSide, kSide}},
            {"data_offsets", {edited.data.size(), edited.data.size() + bytes.size()}}};
        edited.data += bytes;
        edited.save(model / "model.safetensors");
        const std::vector<Finding> findings = check({model}).findings;
        const auto mismatch = std::ranges::find(findings, FindingCode::ConfigMismatch, &Finding::code);
        QVERIFY(mismatch != findings.end());
        QVERIFY_CONTAINS(mismatch->advice, "though vLLM will load them as they are stored");
    }

    void mxfp4IsAboutTheExpertsAlone() {
        const Sandbox box;
        const fs::path model = box / "m";
        fs::copy(fixture("forward/gpt-oss/original"), model);
        auto config = nlohmann::json::parse(readFile(model / "config.json"));
        config["quantization_config"] = {{"quant_method", "mxfp4"}};
        writeFile(model / "config.json", config.dump());
        QVERIFY_CONTAINS(check({model}).findings.at(0).seen,
                         "mxfp4 4-bit g32 for model.layers.0.mlp.experts.down_proj and 3 more");
        config["quantization_config"]["modules_to_not_convert"] = {"model.layers.*.mlp"};
        writeFile(model / "config.json", config.dump());
        QCOMPARE(faultsIn(check({model})), "");
    }

    void packedTensorsNeedTheirConfig_data() {
        QTest::addColumn<bool>("needsConfig");
        for (const char* name : {"autoround-sym", "awq-phi3", "bnb-nf4", "bnb-int8", "ct-packed", "fp8-block",
                                 "modelopt-nvfp4", "mlx-affine"})
            QTest::newRow(name) << true;
        for (const char* name : {"comfy-markers", "comfy-header", "exl3"})
            QTest::newRow(name) << false;
    }
    void packedTensorsNeedTheirConfig() {
        QFETCH(const bool, needsConfig);
        const Sandbox box;
        const auto isReported = [&](const fs::path& path) {
            return faultsIn(check({path})).contains("error config-mismatch");
        };
        fs::create_directory(box / "m");
        fs::copy(fixture(QTest::currentDataTag()) / "model/model.safetensors", box / "m");
        QVERIFY(!isReported(box / "m"));
        writeFile(box / "m/config.json", R"({"model_type":"llama"})");
        QCOMPARE(isReported(box / "m"), needsConfig);
        fs::rename(box / "m/model.safetensors", box / "m/variant.safetensors");
        QVERIFY(!isReported(box / "m/variant.safetensors"));
    }

    void anInputScaleIsMissedOnlyIfTheConfigCallsForIt() {
        const auto withoutScale = [](Stored format, const std::string& config) {
            Upload upload(format, config);
            upload.scales.erase(concat(kUp, ".input_scale"));
            return faultsOf(upload);
        };
        const QString missing = qs(concat("error missing-companion ", kUp));
        QCOMPARE(withoutScale(Stored::Nvfp4, nvfp4("")), missing);
        QCOMPARE(withoutScale(Stored::Fp8, fp8(R"("activation_scheme":"static")")), missing);
        QCOMPARE(withoutScale(Stored::Fp8, fp8(R"("activation_scheme":"dynamic")")), "");
        QCOMPARE(withoutScale(Stored::Nvfp4, R"({"quant_method":"modelopt","quant_algo":"W4A16_NVFP4"})"), "");
    }

    void otherCompanionsAreMissedToo_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("tensor");
        QTest::newRow("autogptq-desc-act")
            << "gptq_model-4bit-32g.safetensors" << "model.layers.0.self_attn.q_proj.g_idx";
        QTest::newRow("ct-packed") << "model.safetensors" << "model.layers.0.self_attn.q_proj.weight_zero_point";
    }
    void otherCompanionsAreMissedToo() {
        QFETCH(const QString, file);
        QFETCH(const QString, tensor);
        const Sandbox box;
        fs::copy(fixture(QTest::currentDataTag()) / "model", box / "m");
        QVERIFY(!faultsIn(check({box / "m"})).contains("missing-companion"));
        const fs::path weights = box / "m" / file.toStdString();
        Edited edited(weights);
        QCOMPARE(edited.header.erase(tensor.toStdString()), 1U);
        edited.save(weights);
        QVERIFY_CONTAINS(faultsIn(check({box / "m"})), "error missing-companion model.layers.0.self_attn.q_proj");
    }

    void fusedLayersShareTheirGlobalScale() {
        const auto withScale = [](const std::string& name, float value) {
            Upload upload(Stored::Nvfp4, nvfp4(""));
            upload.scales.at(name) = value;
            return checked(upload);
        };
        const Report report = withScale(concat(kUp, ".weight_scale_2"), 0.125F);
        QCOMPARE(faultsIn(report), qs(concat("warning fused-group-conflict ", kUp)));
        QVERIFY_CONTAINS(report.findings[0].seen,
                         concat("is 0.125, but ", kGate, ".weight_scale_2 is 0.5, a factor of 4"));
        QCOMPARE(faultsIn(withScale(concat(kUp, ".weight_scale_2"), 0.501F)), "");
        QCOMPARE(faultsIn(withScale(concat(kFirstOutput, ".weight_scale_2"), 0.125F)), "");
        // Of these, servers take the largest, which suits all.
        QCOMPARE(faultsIn(withScale(concat(kUp, ".input_scale"), 0.125F)), "");
    }

    void theEvidenceSurvivesAReport() {
        const Sandbox box;
        Upload upload(Stored::Nvfp4, nvfp4(R"("model.layers.0.mlp.gate")"));
        upload.scales.erase(concat(kFirstOutput, ".input_scale"));
        upload.scales.at(concat(kUp, ".weight_scale_2")) = 2;
        const Report report = check({upload.save(box / "m")});
        QCOMPARE(faultsIn(report),
                 qs(concat("error missing-companion ", kFirstOutput, ", warning fused-group-conflict ", kUp,
                           ", warning server-mismatch model.layers.0.mlp.gate_proj")));
        writeFile(box / "report.json", reportJson(report));
        QVERIFY(withFindings(importFile(box / "report.json")).findings == report.findings);
    }
};

QTEST_GUILESS_MAIN(TestDeclared)
#include "tst_declared.moc"
