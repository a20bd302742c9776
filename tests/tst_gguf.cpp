// GGUF against its Hugging Face original, in both directions.

#include "engine/analysis/zoom.h"
#include "engine/figures/heatmaps.h"
#include "engine/report/export/tables.h"
#include "engine/report/summary.h"
#include "tests/support/answers.h"

using namespace ql;
using namespace ql::test;

namespace {

fs::path original(const char* architecture) {
    return fixture("gguf/architectures") / architecture;
}
fs::path converted(const char* architecture) {
    return original(architecture) / "model.gguf";
}

/// What the converter drops or computes.
bool isOneSided(const std::string& name) {
    return QRegularExpression("visual|vision|multi_modal|rope_freqs").match(qs(name)).hasMatch();
}

/// The candidate is 1 off at one input, and the importance matrix gives input i the importance i + 1.
void verifyImportance(const fs::path& reference, const fs::path& candidate, const char* entry, const Shape& shape,
                      const char* tensor, double expected) {
    const Sandbox box;
    std::vector<float> sums(elementCount(shape));
    std::iota(sums.begin(), sums.end(), 1.0F);
    GgufFile()
        .addText("general.type", "imatrix")
        .addF32(concat(entry, ".in_sum2"), shape, sums)
        .addF32(concat(entry, ".counts"), {shape[0], 1}, std::vector(shape[0], 1.0F))
        .save(box / "i.gguf");
    const Report report = analyse({reference, candidate}, {}, box / "i.gguf");
    QVERIFY_CLOSE(metric("weighted_relative_squared_error").of(recordNamed(report, tensor).candidates[0]).value(),
                  expected, 1e-9);
}

} // namespace

class TestGguf : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyArchitectureConvertsWithoutError_data() {
        QTest::addColumn<bool>("isReversed");
        for (const auto& entry : fs::directory_iterator(original(""))) {
            for (const bool isReversed : {false, true})
                QTest::addRow("%s %s", entry.path().filename().c_str(), isReversed ? "reversed" : "forward")
                    << isReversed;
        }
    }
    void everyArchitectureConvertsWithoutError() {
        QFETCH(const bool, isReversed);
        const std::string name(split(QTest::currentDataTag(), ' ').front());
        const Report report = isReversed ? analyse({converted(name.c_str()), original(name.c_str())})
                                         : analyse({original(name.c_str()), converted(name.c_str())});
        QVERIFY(report.candidates[0].notes.empty());
        QVERIFY(summarize(report, kFirstCandidate).all.tensors >= 9);
        for (const RecordPtr& record : report.tensors) {
            const Entry& entry = record->candidates[0];
            // This fixture's head is no copy of its embedding, which is what llama.cpp uses in its place.
            if (isOneSided(record->name) || (name == "gemma2" && record->name == "lm_head.weight"))
                continue;
            QVERIFY2(entry.sums.has_value(), record->name.c_str());
            const bool isComputed = contains(textOf(entry.steps), "norm +1") || contains(textOf(entry.steps), "A_log");
            QVERIFY2(metric("relative_l2").of(entry) <= (isComputed ? 1e-6 : 0), record->name.c_str());
        }
    }

    void theTransformColumnSaysWhatWasUndone() {
        const auto transform = [](const char* architecture, const char* tensor) {
            return textOf(
                recordNamed(analyse({original(architecture), converted(architecture)}), tensor).candidates[0].steps);
        };
        QCOMPARE(transform("llama", "model.layers.0.self_attn.k_proj.weight"), "key head permutation");
        QCOMPARE(transform("llama", "model.layers.0.self_attn.v_proj.weight"), "");
        QCOMPARE(transform("gemma", "model.norm.weight"), "norm +1");
        QCOMPARE(transform("gpt2", "h.0.attn.c_attn.weight"), "transposed");
        QCOMPARE(transform("baichuan", "model.layers.0.self_attn.W_pack.weight"),
                 "joined; query head permutation; key head permutation");
        QCOMPARE(transform("llama-mixtral", "model.layers.0.block_sparse_moe.experts.10.w2.weight"), "unstacked");
        QCOMPARE(transform("gemma3", "language_model.model.embed_tokens.weight"), "padding cut");
    }

    void cutPaddingLeavesOtherCandidatesWhole() {
        std::map<std::string, std::string> elements;
        for (const CsvRow& row :
             parseCsv(tensorCsv(analyse({original("gemma3"), converted("gemma3"), original("gemma3")})))) {
            if (contains(row.at("parameter"), "embed_tokens"))
                elements[row.at("format_id")] += row.at("shape");
        }
        QCOMPARE(elements.size(), 2U);
        QCOMPARE(elements.at("gemma3") + " " + elements.at("gemma3-2"), "17x24 20x24");
    }

    void anUnknownArchitectureSaysSo() {
        const Sandbox box;
        std::string bytes = readFile(converted("llama"));
        bytes.replace(bytes.find("llama"), 5, "other");
        writeFile(box / "m.gguf", bytes);
        const Report report = analyse({original("llama"), box / "m.gguf"});
        QVERIFY_CONTAINS(report.candidates[0].notes.at(0), "'other' is not in the tables");
        QVERIFY(Totals(recordNamed(report, "model.layers.0.mlp.up_proj.weight").candidates[0]).isExact());
        QCOMPARE(textOf(recordNamed(report, "model.layers.0.self_attn.q_proj.weight").candidates[0].steps),
                 "unverified layout");
    }

    void expertsGetARowEachOnEitherSide() {
        for (const Report& report : {analyse({converted("llama-mixtral"), converted("llama-mixtral")}),
                                     analyse({converted("llama-mixtral")})}) {
            QCOMPARE(recordNamed(report, "blk.0.ffn_up_exps.10.weight").place.expert, 10);
            QCOMPARE(recordNamed(report, "blk.0.ffn_up_exps.10.weight").candidates[0].storage->bytes, 2 * 24 * 4U);
            QCOMPARE(overviewFigure(report, {{kFirstCandidate}}).panels.at(1).y.labels.size(), 11U);
        }
    }

    void fusedExpertsPairWithPackedOnes() {
        const Sandbox box;
        const std::vector<float> bank = randomWeights({2 * 128, 96}, 1);
        ModelFile packed;
        double squaredError = 0;
        for (int part = 0; part < 4; ++part) {
            std::vector<float> values(bank.begin() + part * 64 * 96, bank.begin() + (part + 1) * 64 * 96);
            packed.addGptq(concat("model.layers.0.mlp.experts.", part / 2, part % 2 == 0 ? ".gate_proj" : ".up_proj"),
                           {64, 96}, values, {4, 32});
            for (size_t i = 0; part >= 2 && i < values.size(); ++i)
                squaredError += std::pow(double{values[i]} - bank[part * values.size() + i], 2);
        }
        const Report report =
            analyse({ModelFile().addBf16("model.layers.0.mlp.experts.gate_up_proj", {2, 128, 96}, bank).save(box / "r"),
                     packed.save(box / "c")});
        QCOMPARE(report.tensors.size(), 2U);
        const Entry& entry = recordNamed(report, "model.layers.0.mlp.experts.1.gate_up_proj").candidates[0];
        QVERIFY_CLOSE(entry.sums.value().squaredError, squaredError, 1e-6 * squaredError);
        QCOMPARE(Totals(entry).codes, 128 * 96U);
        QCOMPARE(metric("bits_per_weight").of(entry), 4.625);
    }

    void aQuantizedModelMatchesFloat64FromAnyPartAndEitherImportanceForm() {
        for (const auto& [model, importance] :
             {std::pair{"llama-Q4_K_M.gguf", "imatrix.gguf"}, {"split/llama-00002-of-00003.gguf", "imatrix.dat"}}) {
            const Report report =
                analyse({fixture("gguf/llama"), fixture("gguf") / model}, {}, fixture("gguf") / importance);
            verifyAnswerSheet(report, fixture("gguf/expected.csv"));
            QVERIFY(!metric("weighted_relative_squared_error")
                         .of(recordNamed(report, "model.embed_tokens.weight").candidates[0]));
        }
    }

    void zoomAndHoverSeeThroughThePermutation() {
        const ComparisonPtr comparison = pairPaths({fixture("gguf/llama"), fixture("gguf/llama-Q4_K_M.gguf")});
        const Job& job = *std::ranges::find(comparison->jobs(), "model.layers.0.self_attn.q_proj.weight", &Job::name);
        const CellMap errors = zoom({job.candidates.data(), &job.reference}, {57, 21, 70, 99}, {100, 100});
        const CellMap weights = zoom({&job.reference}, errors.rect, {100, 100});
        QVERIFY(std::ranges::max(errors.rms) < 0.2F * std::ranges::max(weights.rms));
        QCOMPARE(probeWeight(job.candidates[0], 57, 21).value - weights.peak[0], errors.peak[0]);
    }

    void importanceFollowsExpertsTransposesAndReorderedColumns() {
        const Sandbox box;
        const std::vector<float> ones(12, 1);
        std::vector<float> off = ones;
        off[7] = 2;
        const auto pair = [&](const char* name, const Shape& shape, const char* config) {
            writeFile(box / "r/config.json", config);
            return std::pair(ModelFile().addF32(name, shape, ones).save(box / "r"),
                             ModelFile().addF32(name, shape, off).save(box / "c"));
        };
        const auto [reference, candidate] = pair("model.layers.0.mlp.experts.down_proj", {2, 2, 3}, "{}");
        verifyImportance(reference, candidate, "blk.0.ffn_down_exps.weight", {2, 3},
                         "model.layers.0.mlp.experts.1.down_proj", 5.0 / (2 * 15));
        pair("h.0.mlp.c_fc.weight", {4, 3}, R"({"model_type": "gpt2"})");
        verifyImportance(reference, candidate, "blk.0.ffn_up.weight", {1, 4}, "h.0.mlp.c_fc.weight", 3.0 / (3 * 10));
        // Value head 1 of key head 0 is the third in GGUF's order.
        pair("model.layers.0.linear_attn.out_proj.weight", {2, 6},
             R"({"model_type": "qwen3_5_text", "linear_num_key_heads": 2, "linear_num_value_heads": 6})");
        verifyImportance(reference, candidate, "blk.0.ssm_out.weight", {1, 6},
                         "model.layers.0.linear_attn.out_proj.weight", 3.0 / (2 * 21));
    }

    void nvfp4TakesItsSecondScale() {
        const Sandbox box;
        const std::string block = std::string(4, '\x38') + std::string(32, '\x77'); // scales of 1, codes of 6
        const fs::path candidate = GgufFile()
                                       .addTensor("w.weight", {2, 1, 64}, 40, block + block)
                                       .addF32("w.scale", {2}, std::vector{0.5F, 2.0F})
                                       .save(box / "c.gguf");
        std::vector<float> values(64, 3);
        values.resize(128, 12);
        const Report report =
            analyse({GgufFile().addF32("w.weight", {2, 1, 64}, values).save(box / "r.gguf"), candidate});
        QCOMPARE(report.tensors.size(), 1U);
        QVERIFY(Totals(report.tensors[0]->candidates[0]).isExact());
        QCOMPARE(metric("saturation_rate").of(report.tensors[0]->candidates[0]), 1.0);
    }

    void anUnknownTypeCostsOneTensor() {
        const Sandbox box;
        const std::vector<float> values(32);
        const Report report =
            analyse({GgufFile().addF32("a", {32}, values).addF32("b", {32}, values).save(box / "r.gguf"),
                     GgufFile().addTensor("a", {32}, 139, "xx").addF32("b", {32}, values).save(box / "c.gguf")});
        QCOMPARE(report.tensors.at(0)->candidates[0].status, Status::Unsupported);
        QVERIFY_CONTAINS(report.tensors[0]->candidates[0].message(), "c.gguf: a: ggml type 139");
        QVERIFY(report.tensors.at(1)->candidates[0].sums);
    }

    void aMissingOrCutPartIsNamed() {
        const Sandbox box;
        fs::copy(fixture("gguf/split"), box / "m");
        fs::resize_file(box / "m/llama-00002-of-00003.gguf", fs::file_size(box / "m/llama-00002-of-00003.gguf") - 100);
        fs::remove(box / "m/llama-00003-of-00003.gguf");
        const Report report = analyse({fixture("gguf/llama"), box / "m"});
        QVERIFY(report.hasFailures() && summarize(report, kFirstCandidate).all.tensors > 0);
        QVERIFY_CONTAINS(join(problemsOf(report, kFirstCandidate), "\n"),
                         "llama-00003-of-00003.gguf: the file is missing");
        QVERIFY_CONTAINS(join(problemsOf(report, kFirstCandidate), "\n"), "the file is cut short");
        fs::rename(box / "m/llama-00001-of-00003.gguf", box / "renamed.gguf");
        QVERIFY_CONTAINS(errorOf([&] { Model(box / "m"); }),
                         "llama-00001-of-00003.gguf: the file is missing; the first part holds");
        QVERIFY_CONTAINS(Model(box / "renamed.gguf").checkpoint().problems.at(0).text(), "is one of 3 parts");
    }

    void aBadImportanceMatrixIsRefused() {
        const Sandbox box;
        writeFile(box / "cut.dat", readFile(fixture("gguf/imatrix.dat")).substr(0, 3000));
        QVERIFY_CONTAINS(errorOf([&] { ImportanceFile(box / "cut.dat"); }), "cut.dat: the file is cut short");
        QVERIFY_CONTAINS(errorOf([] { ImportanceFile(converted("llama")); }), "is not an importance matrix");
        const Report report = analyse({converted("mamba"), converted("mamba")}, {}, fixture("gguf/imatrix.gguf"));
        QVERIFY_CONTAINS(report.candidates[0].notes.at(0), "has no entry for any tensor");
    }
};

QTEST_GUILESS_MAIN(TestGguf)
#include "tst_gguf.moc"
