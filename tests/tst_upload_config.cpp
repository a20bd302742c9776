// A model's config against its tensors, and against its original's. What the real loaders make of each change is held
// against the same checks by tools/sweep_settings.py.

#include "engine/findings/findings.h"
#include "engine/report/audit_text.h"
#include "engine/report/coverage.h"
#include "engine/report/export/json_report.h"
#include "engine/report/import/import.h"
#include "tests/support/uploads.h"

using namespace ql;
using namespace ql::test;

class TestUploadConfig : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;

    fs::path inBox(const fs::path& name) { return *m_box / name; }
    fs::path patched(const std::string& name, std::string_view patch = "{}") {
        return patchedFolder(name, inBox("c"), patch);
    }

private Q_SLOTS:
    void init() { m_box = std::make_unique<Sandbox>(); }

    void everyModelThatRunsIsTestedAndSound_data() { addForwardCases(); }
    void everyModelThatRunsIsTestedAndSound() {
        QFETCH(const QString, name);
        const fs::path folder = folderOf(name.toStdString());
        const fs::path gguf = fs::exists(ggufOf(name.toStdString())) ? ggufOf(name.toStdString()) : folder;
        for (const auto& paths : {std::vector{folder, gguf}, {gguf, folder}}) {
            const Report report = check(paths);
            QCOMPARE(faultsOf(report), QString());
            for (const AuditCheck::Kind kind : {AuditCheck::Kind::Structure, AuditCheck::Kind::Settings})
                QVERIFY(std::ranges::contains(report.candidates.front().audit->checks, AuditCheck{kind}));
        }
    }

    void noConversionOfAnyArchitectureHasAFault() {
        for (const auto& entry : fs::directory_iterator(fixture("gguf/architectures"))) {
            const fs::path gguf = entry.path() / "model.gguf";
            QVERIFY2(faultsOf(check({gguf})).isEmpty() && faultsOf(check({entry.path()})).isEmpty(), gguf.c_str());
            // This one has a head of its own, which Gemma's converter does drop.
            const bool losesHead = entry.path().filename() == "gemma2";
            QVERIFY2(faultsOf(check({entry.path(), gguf})) == (losesHead ? "error unexplained-error" : ""),
                     gguf.c_str());
        }
    }

    void aConfigThatContradictsTheTensorsNamesItsKey_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("patch");
        QTest::addColumn<QString>("fault");
        QTest::addColumn<QString>("words");
        const auto row = [](const char* name, const char* patch, const char* words,
                            const char* fault = "error size-mismatch") {
            QTest::newRow(patch) << name << patch << fault << words;
        };
        row("llama-3", R"({"hidden_size":48})",
            "has hidden_size 48, so model.embed_tokens.weight should be 40x48, but it is 40x24");
        row("llama-3", R"({"vocab_size":41})", "has vocab_size 41, so");
        row("llama-3", R"({"vocab_size":null})", "no vocab_size (so 32000)");
        row("llama-3", R"({"intermediate_size":21})", "has intermediate_size 21, so");
        row("llama-3", R"({"num_key_value_heads":4})", "num_key_value_heads 4");
        row("llama-3", R"({"head_dim":16})", "head_dim 16");
        row("llama-3", R"({"num_hidden_layers":1})", "num_hidden_layers 1, but 2 blocks are stored");
        row("llama-3", R"({"num_hidden_layers":3})", "3 blocks (num_hidden_layers)", "error missing-tensor");
        row("llama-3", R"({"num_key_value_heads":3})", "does not divide the 4 heads", "error invalid-setting");
        row("llama-3", R"({"pad_token_id":40})", "pad_token_id is 40", "error invalid-setting");
        row("mistral", R"({"rope_parameters":{"rope_type":"linear"}})", "no factor", "error invalid-setting");
        row("phi3", R"({"rope_parameters":{"partial_rotary_factor":2}})", "more than 1", "error invalid-setting");
        row("qwen3", R"({"layer_types":["full_attention","sliding_attention"]})", "has block 1 slide",
            "error invalid-setting");
        row("qwen2-moe", R"({"qkv_bias":false})", "qkv_bias false");
        row("deepseek-v3", R"({"num_key_value_heads":8})", "latent attention", "error invalid-setting");
        row("gpt2", R"({"n_positions":7})", "n_positions 7");
        row("qwen3-moe", R"({"moe_intermediate_size":3})", "moe_intermediate_size 3");
        row("qwen3-moe", R"({"num_experts_per_tok":99})", "more than there are experts", "error invalid-setting");
        row("deepseek-v3", R"({"kv_lora_rank":5})", "kv_lora_rank 5");
        row("gemma3-multimodal", R"({"text_config":{"intermediate_size":5}})", "intermediate_size 5");
        row("llama-3", R"({"hidden_size":48,"wide_embedding":true})", "a setting that is not known",
            "warning size-mismatch");
    }
    void aConfigThatContradictsTheTensorsNamesItsKey() {
        QFETCH(const QString, name);
        QFETCH(const QString, patch);
        QFETCH(const QString, fault);
        QFETCH(const QString, words);
        const fs::path model = patched(name.toStdString(), patch.toStdString());
        VERIFY_FAULTS(check({model}), fault, words);
        VERIFY_FAULTS(check({folderOf(name.toStdString()), model}), fault, words); // and not a second time as a change
    }

    void millionsOfExpertsTakeNoTime() {
        QVERIFY_CONTAINS(faultsOf(check({patched("mixtral", R"({"num_local_experts":16000000})")})),
                         "error size-mismatch");
    }

    void aGgufIsHeldAgainstItsKeys() {
        VERIFY_FAULTS(check({patchedGguf("deepseek-v3", inBox("c.gguf"), "deepseek2.attention.head_count_kv", 2)}),
                      "error invalid-setting", "head_count_kv is 2, but the other keys call for 1");
        VERIFY_FAULTS(check({patchedGguf("llama-3", inBox("c.gguf"), "llama.feed_forward_length", 21)}),
                      "error size-mismatch", "llama.feed_forward_length 21");
        VERIFY_FAULTS(check({patchedGguf("llama-3", inBox("c.gguf"), "llama.block_count", 1)}), "error size-mismatch",
                      "llama.block_count 1, but 2 blocks");
        VERIFY_FAULTS(check({patchedGguf("llama-3", inBox("c.gguf"), "llama.attention.value_length", 4)}),
                      "error invalid-setting", "value_length is 4");
        VERIFY_FAULTS(check({renamedInGguf("llama-3", inBox("c.gguf"), "rms_epsilon", "rms_dropout")}),
                      "error invalid-setting", "layer_norm_rms_epsilon is missing");
        VERIFY_FAULTS(check({renamedInGguf("llama-3", inBox("c.gguf"), "context_length", "context_tokens")}),
                      "error invalid-setting", "context_length is missing");
    }

    void aBlockForFurtherTokensMustBeThereInAGguf() {
        GgufFile file;
        file.addText("general.architecture", "made-up")
            .addNumber("made-up.block_count", 3)
            .addNumber("made-up.nextn_predict_layers", 1);
        for (const char* name : {"blk.0.attn_norm.weight", "blk.1.attn_norm.weight"})
            file.addF32(name, {32}, randomWeights({1, 32}, 1));
        VERIFY_FAULTS(check({file.save(inBox("c.gguf"))}), "error missing-tensor",
                      "includes 1 for predicting further tokens");
        // transformers does without it.
        const Report folder = check({patched("deepseek-v3", R"({"num_nextn_predict_layers":1})")});
        VERIFY_FAULTS(folder, "", "no block for predicting further tokens");
    }

    void aSingleMissingTensorNeedsNoReference() {
        dropTensors(patched("qwen3"), "layers.1.self_attn.k_norm");
        VERIFY_FAULTS(check({inBox("c")}), "error missing-tensor", "attn_k_norm of block 1");
        VERIFY_FAULTS(check({folderOf("qwen3"), inBox("c")}), "error missing-tensor",
                      "k_norm.weight, and this model does not");
    }

    void anUntiedHeadMustBeStored() {
        const auto withoutHead = [&](std::string_view patch) {
            dropTensors(patched("llama-3", patch), "lm_head");
            return check({inBox("c")});
        };
        VERIFY_FAULTS(withoutHead("{}"), "error missing-tensor", "tie_word_embeddings false");
        VERIFY_FAULTS(withoutHead(R"({"tie_word_embeddings":null})"), "error missing-tensor",
                      "no tie_word_embeddings (so false)");
        QCOMPARE(faultsOf(withoutHead(R"({"tie_word_embeddings":true})")), QString());
        QCOMPARE(faultsOf(withoutHead(R"({"architectures":["LlamaModel"]})")), QString());
    }

    void aTiedHeadMayBeStoredOnlyIfItIsEqual() {
        const fs::path model = patched("llama-3", R"({"tie_word_embeddings":true})");
        VERIFY_FAULTS(check({model}), "warning tied-head-differs", "lm_head.weight is stored too");
        dropTensors(model, "lm_head");
        fs::copy(model, inBox("r"));
        renameTensors(model, [](const std::string& name) {
            return name.contains("embed_tokens") ? std::vector<std::string>{name, "lm_head.weight"} : std::vector{name};
        });
        QCOMPARE(faultsOf(check({model})), QString());
        QCOMPARE(faultsOf(check({inBox("r"), model})), QString());
        Edited oneWeight(model / "model.safetensors");
        oneWeight.overwrite("lm_head.weight", "\x80\x3f");
        oneWeight.save(model / "model.safetensors");
        QCOMPARE(faultsOf(check({model})), QString("warning tied-head-differs"));
    }

    void biasesThatTheConfigSwitchesOffMustBeZero() {
        VERIFY_FAULTS(check({patched("gpt-oss", R"({"attention_bias":false})")}), "error size-mismatch",
                      "attention_bias false");
        Edited file(inBox("c/model.safetensors"));
        for (const auto& [name, entry] : file.header.items()) {
            if (name.contains("self_attn") && name.ends_with(".bias"))
                file.overwrite(
                    name,
                    std::string(entry["data_offsets"][1].get<size_t>() - entry["data_offsets"][0].get<size_t>(), '\0'));
        }
        file.save(inBox("c/model.safetensors"));
        QCOMPARE(faultsOf(check({inBox("c")})), QString());
    }

    void aChangedSettingShowsBothValues_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("patch");
        QTest::addColumn<QString>("fault");
        QTest::addColumn<QString>("words");
        const auto row = [](const char* name, const char* patch, const char* words,
                            const char* fault = "error changed-setting") {
            QTest::newRow(patch) << name << patch << fault << words;
        };
        row("llama-3", R"({"rope_theta":null})",
            "rope_theta: absent, so 10000. In the reference's config.json, rope_theta: 100.");
        row("llama-3", R"({"rope_scaling":null})", "llama3, factor 8");
        row("llama-3", R"({"rope_scaling":{"high_freq_factor":2.0}})", "from 1 to 2 turns");
        row("llama-3", R"({"rms_norm_eps":1e-5})",
            "rms_norm_eps: 1e-05. In the reference's config.json, rms_norm_eps: 0.02");
        row("llama-3", R"({"hidden_act":"gelu"})", "hidden_act: gelu");
        row("llama-3", R"({"max_position_embeddings":64})", "max_position_embeddings: 64", "warning changed-setting");
        row("llama-3", R"({"num_attention_heads":8,"num_key_value_heads":4,"head_dim":4})", "num_attention_heads: 8");
        row("mistral-sliding", R"({"sliding_window":3})", "sliding_window: 3");
        row("gemma2", R"({"final_logit_softcapping":7.5})", "final_logit_softcapping: 7.5");
        row("gemma2", R"({"query_pre_attn_scalar":100})", "a scale of 0.1 on");
        row("gpt-oss", R"({"rope_parameters":{"truncate":true}})", "not truncated");
        row("llama-linear", R"({"rope_scaling":{"type":null}})", "rope_scaling: none");
        row("glm4-moe", R"({"use_qk_norm":false})", "use_qk_norm: false");
        row("deepseek-v3", R"({"scoring_func":"softmax"})", "scoring_func: softmax", "warning changed-setting");
        row("mixtral", R"({"num_experts_per_tok":1})", "num_experts_per_tok: 1");
    }
    void aChangedSettingShowsBothValues() {
        QFETCH(const QString, name);
        QFETCH(const QString, patch);
        QFETCH(const QString, fault);
        QFETCH(const QString, words);
        const fs::path model = patched(name.toStdString(), patch.toStdString());
        VERIFY_FAULTS(check({folderOf(name.toStdString()), model}), fault, words);
        QCOMPARE(faultsOf(check({model})), QString());
    }

    void anotherSpellingOfTheSameIsNoChange() {
        QCOMPARE(faultsOf(check({folderOf("gemma4-moe"), patched("gemma4-moe", R"({"layer_types":null})")})),
                 QString());
        const fs::path model =
            patched("llama-3", R"({"rope_theta":null,"rope_scaling":null,"hidden_act":"swish","use_cache":false,
            "rope_parameters":{"rope_theta":100,"rope_type":"llama3","factor":8,"low_freq_factor":1,"high_freq_factor":4,
                               "original_max_position_embeddings":32}})");
        QVERIFY(differencesIn(check({folderOf("llama-3"), model})).empty());
    }

    void aGgufIsHeldAgainstTheFolder() {
        const auto against = [](const fs::path& gguf) { return check({folderOf("llama-3"), gguf}); };
        VERIFY_FAULTS(
            against(renamedInGguf("llama-3", inBox("c.gguf"), "llama.rope.freq_base", "other.rope.freq_base")),
            "error changed-setting", "llama.rope.freq_base: absent, so 10000");
        VERIFY_FAULTS(against(patchedGguf("llama-3", inBox("c.gguf"), "llama.attention.layer_norm_rms_epsilon", 0.5F)),
                      "error changed-setting", "llama.cpp will compute");
        VERIFY_FAULTS(check({patchedGguf("mistral", inBox("c.gguf"), "llama.rope.dimension_count", 4)}),
                      "error invalid-setting", "dimension_count is 4");
        // The factors of Llama 3's rope are a tensor, which nothing else would miss.
        VERIFY_FAULTS(against(renamedInGguf("llama-3", inBox("c.gguf"), "rope_freqs", "rope_fxxxx")),
                      "error changed-setting", "llama.rope.scaling: absent, so none");
    }

    void aWindowThatTheConverterDropsIsOnlyListed() {
        const Report report = check({patched("mistral", R"({"sliding_window":5})"), ggufOf("mistral")});
        QCOMPARE(faultsOf(report), QString());
        QCOMPARE(differencesIn(report).at(0).difference.topic, Difference::Topic::SlidingWindow);
    }

    void anUnknownArchitectureIsComparedKeyByKeyAndSaysSo() {
        const fs::path original = patchedFolder("llama-3", inBox("r"), R"({"model_type":"made_up","logit_scale":2})");
        const Report report =
            check({original, patched("llama-3", R"({"model_type":"made_up","logit_scale":3,"rope_theta":50})")});
        VERIFY_FAULTS(report, "warning changed-setting, warning changed-setting", "rope_theta: 50");
        QVERIFY_CONTAINS(report.findings.at(1).seen, "logit_scale: 3");
        QVERIFY_CONTAINS(join(describeUntested(report), "\n"),
                         "the config against the tensors (config.json: model_type is 'made_up'");
    }

    void aSavedReportHasTheSameFindings() {
        const Report report = check({folderOf("llama-3"), patched("llama-3", R"({"rope_theta":50,"vocab_size":41})")});
        QCOMPARE(faultsOf(report), QString("error size-mismatch, error changed-setting"));
        writeFile(inBox("report.json"), reportJson(report));
        QVERIFY(withFindings(importFile(inBox("report.json"))).findings == report.findings);
    }

    void aCachedReportIsAuditedAgain() {
        // Links, because files that have only just been written are not cached.
        fs::create_directory(inBox("c"));
        for (const char* name : {"config.json", "model.safetensors"})
            fs::create_symlink(folderOf("llama-3") / name, inBox("c") / name);
        const auto faultsAfter = [&](Ending expected) {
            RunRequest request = requestFor({folderOf("llama-3"), inBox("c")});
            request.usesCache = true;
            Run run(request);
            const bool endsAsExpected = run.execute() == expected;
            run.keep();
            return endsAsExpected ? faultsOf(run.snapshot()) : "another ending";
        };
        QCOMPARE(faultsAfter(Ending::Finished), QString());
        writeFile(inBox("c/adapter_config.json"), "{}");
        QCOMPARE(faultsAfter(Ending::FromCache), QString("warning leftover-file"));
    }
};

QTEST_GUILESS_MAIN(TestUploadConfig)
#include "tst_upload_config.moc"
