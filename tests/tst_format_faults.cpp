// What is not decoded is refused by name, and damage costs one tensor.

#include "tests/support/edited.h"

#include <random>

using namespace ql;
using namespace ql::test;

namespace {

/// `tensors` reads "suffix TYPE 2x3, suffix TYPE 4", for the layer `l`. A description may take the place of a shape.
ModelFile layerOf(const QString& tensors) {
    ModelFile file;
    file.addZeros("norm", {4});
    for (const QString& tensor : tensors.split(", ")) {
        const QStringList words = tensor.split(u' ');
        const std::string name = "l." + words[0].toStdString();
        const std::string type = words[1].toStdString();
        Shape shape;
        for (const QString& size : words[2].split(u'x'))
            shape.push_back(size.toLongLong());
        if (words[2].startsWith(u'{'))
            file.addBytes(name, type, {words[2].size()}, words[2].toStdString());
        else
            file.addZeros(name, shape, type, findDType(type)->bytes);
    }
    return file;
}

void addColumns() {
    QTest::addColumn<QString>("config");
    QTest::addColumn<QString>("tensors");
}

void row(const char* cause, const char* config, const QString& tensors) {
    QTest::newRow(cause) << QString(config) << tensors;
}

void verifyOnlyLayerFails(Status status) {
    QFETCH(const QString, config);
    QFETCH(const QString, tensors);
    const Sandbox box;
    writeFile(box / "c/config.json", concat(R"({"quantization_config":{)", config.toStdString(), "}}"));
    const Report report = analyse({layerOf("weight F32 32x64").save(box / "r"), layerOf(tensors).save(box / "c")});
    QCOMPARE(report.tensors.size(), 2U);
    const Entry& entry = recordNamed(report, "l.weight").candidates[0];
    QVERIFY_CONTAINS(entry.message(), QTest::currentDataTag());
    QVERIFY_CONTAINS(entry.message(), "model.safetensors: l.");
    QCOMPARE(entry.status, status);
    QVERIFY(!entry.sums && recordNamed(report, "norm").candidates[0].sums);
}

} // namespace

class TestFormatFaults : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void variantsAreRefusedByName_data() {
        addColumns();
        const QString gptq = "qweight I32 8x32, qzeros I32 2x4, scales F16 2x32";
        const QString awq = "qweight I32 64x4, qzeros I32 2x4, scales F16 2x32";
        const QString nvfp4 = "weight U8 32x32, weight_scale F8_E4M3 32x4, weight_scale_2 F32 1";
        const QString exl3 = "suh F16 128, svh F16 128, trellis I16 ";
        const char* compressed = R"("quant_method":"compressed-tensors")";
        const char* modelOpt = R"("quant_method":"modelopt")";
        row("marlin", R"("checkpoint_format":"marlin")", gptq);
        row("rotation_config declares a rotation", R"("quant_method":"auto-round","rotation_config":{"size":32})",
            gptq);
        row("transform_config declares a rotation",
            R"("transform_config":{"config_groups":{"u":{"apply":[{"location":"weight_output"}]}}})",
            "weight I8 32x64, weight_scale F32 32x1");
        row("AWQ's gemv layout", R"("quant_method":"awq","version":"GEMV")", awq);
        row("the paroquant format", R"("quant_method":"paroquant")", awq);
        row("awq-int4-g32 with a theta tensor", "", awq + ", theta F16 32");
        row("marlin-24", compressed, "weight_packed I32 2x64, scale_packed F16 1x32, meta I16 2x64");
        row("MXFP6", compressed, "weight_packed U8 32x48, weight_scale U8 32x2");
        row("sparse bitmask", compressed, "compressed BF16 32x32, bitmask U8 32x8, shape I64 2");
        row("mx_int", R"("quant_method":"auto-round","data_type":"mx_int")",
            "weight_packed U8 32x32, weight_scale U8 32x2");
        row("no config names its maker", "", nvfp4);
        row("quant_method quark", R"("quant_method":"quark")", "weight F8_E4M3 32x64, weight_scale F32 1");
        row("NVFP4 with a svdquant_lora_a tensor", modelOpt, nvfp4 + ", svdquant_lora_a BF16 4x64");
        row("ModelOpt's 4-bit integer", modelOpt, "weight U8 16x64, weight_scale F32 32x1");
        row("MXFP8 without a config", "", "weight F8_E4M3 32x64, weight_scale U8 32x2");
        row("scales that are exponents", R"("quant_method":"fp8")", "weight I8 32x32, scale F8_E8M0 32x2");
        row("MLX without its config", "", "weight U32 32x8, scales F16 32x1, biases F16 32x1");
        row("MLX's mode later", R"("mode":"later")", "weight U32 32x8, scales U8 32x2");
        row("ComfyUI's w6a8_int8", "", R"(weight I8 32x48, comfy_quant U8 {"format":"w6a8_int8"})");
        row("at another width", "",
            R"(weight I8 32x48, weight_s_rel F8_E4M3 32x4, comfy_quant U8 {"format":"asym_w4a8_int8"})");
        row("a multiplier of its own", "", exl3 + "8x8x48, mcg I32 1");
        row("EXL3 at 2.5 bits", "", exl3 + "8x8x40");
        row("EXL3's format for embeddings", "", "trellis I16 32x65, signs F16 1x256");
        row("HQQ", "", "W_q U8 16x64, scale F16 32x1, zero F16 32x1");
    }
    void variantsAreRefusedByName() { verifyOnlyLayerFails(Status::Unsupported); }

    void damageIsNamed_data() {
        addColumns();
        const QString int4 = "weight I8 32x32, weight_scale F32 32, comfy_quant U8 ";
        row("its weight_scale tensor is missing", R"("quant_method":"fp8")", "weight F8_E4M3 32x64");
        row("scales of 3x5x1 do not fit", "", "weight F8_E4M3 32x64, weight_scale F32 3x5x1");
        row("has no format", "", int4 + R"({"convrot":true})");
        row("256 is not a power of 4 that divides 64", "", int4 + R"({"format":"convrot_w4a4"})");
        row("32 is not a power of 4", "", int4 + R"({"format":"convrot_w4a4","convrot_groupsize":32})");
        row("comfy_quant: ", "", int4 + "{format");
        row("the config says 3 bits in groups of 64", R"("bits":3)",
            "weight U32 32x8, scales F16 32x1, biases F16 32x1");
        row("it says 0x0", "", "weight_packed I32 32x8, weight_scale F16 32x1, weight_shape I64 2");
        row("its quant_state says 32x64, but it has 512 bytes", "",
            R"(weight U8 512x1, weight.absmax F32 32, weight.quant_state.bitsandbytes__nf4 U8 {"shape":[32,64]})");
        row("expected 128 values, found 64", "", "suh F16 64, svh F16 128, trellis I16 8x8x48");
    }
    void damageIsNamed() { verifyOnlyLayerFails(Status::Unreadable); }

    void comfyScalesWithoutADescriptionAreNotGuessed() {
        const Sandbox box;
        Edited file(fixture("comfy-markers/model/model.safetensors"));
        file.header.erase("model.diffusion_model.blocks.0.mlp.gate.comfy_quant");
        writeFile(box / "c/model.safetensors", safetensorsStart(file.header.dump()) + file.data);
        QVERIFY_CONTAINS(
            recordNamed(analyse({fixture("dit"), box / "c"}), "blocks.0.mlp.gate.weight").candidates[0].message(),
            "ComfyUI would use its bare codes");
    }

    void aManifestOpensByAnyOfItsFilesAndSurvivesLosingOne() {
        const Sandbox box;
        fs::copy(fixture("trellis-sharded/model"), box / "c");
        const size_t weights = Model(box / "c").weights().size();
        for (const char* file : {"manifest.json", "config.json", "emb.bin"})
            QCOMPARE(Model(box / "c" / file).weights().size(), weights);
        fs::remove(box / "c/emb.bin");
        const Report report = analyse({fixture("trellis-sharded-original"), box / "c"});
        QVERIFY_CONTAINS(recordNamed(report, "model.embed_tokens.weight").candidates[0].message(), "emb.bin");
        QVERIFY(recordNamed(report, "lm_head.weight").candidates[0].sums);
        writeFile(box / "c/manifest.json", R"({"a":{"offset":0,"shape":[1],"dtype":"f32","shard":"../a.bin"}})");
        QVERIFY_CONTAINS(errorOf([&] { Model(box / "c"); }), "is not a file inside the model's folder");
    }

    /// Under the sanitizers, this also shows that no decoder trusts a shape that was not checked.
    void anyChangeToAHeaderFailsCleanlyOrDecodes_data() { addSafetensorsCases(); }
    void anyChangeToAHeaderFailsCleanlyOrDecodes() {
        QFETCH(const QString, name);
        const Sandbox box;
        fs::copy(fixture(name.toStdString()) / "model", box / "c");
        const Edited sound(box / "c/model.safetensors");
        std::mt19937 random(static_cast<unsigned>(sound.data.size()));
        for (int round = 0; round < 24; ++round) {
            nlohmann::json header = sound.header;
            const auto entry = std::next(header.begin(), static_cast<ptrdiff_t>(random() % header.size()));
            if (entry.key() == "__metadata__")
                continue;
            Shape shape = entry->at("shape");
            const int64_t before = elementCount(shape);
            switch (shape.empty() ? 0 : random() % 5) {
            case 0: shape.insert(shape.begin(), 1); break;
            case 1: std::ranges::reverse(shape); break;
            case 2: shape = {before}; break;
            case 3: shape[random() % shape.size()] /= 2; break;
            default: shape[random() % shape.size()] = 0;
            }
            const auto [begin, end] = entry->at("data_offsets").get<std::pair<int64_t, int64_t>>();
            (*entry)["shape"] = shape;
            (*entry)["data_offsets"][1] = begin + (end - begin) / std::max<int64_t>(before, 1) * elementCount(shape);
            if (round % 6 == 0)
                header.erase(entry);
            writeFile(box / "c/model.safetensors", safetensorsStart(header.dump()) + sound.data);
            for (const RecordPtr& record : analyse({box / "c", box / "c"}, {.threads = 1}).tensors) {
                const Entry& result = record->candidates[0];
                QVERIFY2(isFailure(result.status) ? contains(result.message(), "model.safetensors: ")
                                                  : result.sums.value().squaredError == 0,
                         result.message().c_str());
            }
        }
    }
};

QTEST_GUILESS_MAIN(TestFormatFaults)
#include "tst_format_faults.moc"
