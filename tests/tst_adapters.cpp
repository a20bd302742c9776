// LoRA adapters, against what PEFT itself merges.

#include "engine/pairing/adapter.h"
#include "engine/report/export/tables.h"
#include "engine/report/metrics.h"
#include "tests/support/answers.h"

using namespace ql;
using namespace ql::test;

namespace {

constexpr Extent kExtent{2100, 300}; // more than one band, and tiles that are cut
constexpr int64_t kRank = 9;

/// One layer under kohya's names, with a scale of 2.
struct Merge {
    std::vector<float> base = randomWeights(kExtent, 1);
    std::vector<float> down = randomWeights({kRank, kExtent.cols}, 2);
    std::vector<float> up = randomWeights({kExtent.rows, kRank}, 3);

    [[nodiscard]] Report mergedTimes(const Sandbox& box, float times, bool isQuantized = false) const {
        std::vector<float> merged = base;
        for (int64_t i = 0; i < kExtent.area() * kRank; ++i)
            merged[i / kRank] += 2 * times * up[i / kRank / kExtent.cols * kRank + i % kRank] *
                                 down[i % kRank * kExtent.cols + i / kRank % kExtent.cols];
        ModelFile()
            .addF32("lora_unet_blocks_0_to_q.lora_down.weight", {kRank, kExtent.cols}, down)
            .addF32("lora_unet_blocks_0_to_q.lora_up.weight", {kExtent.rows, kRank}, up)
            .addF32("lora_unet_blocks_0_to_q.alpha", {}, std::array{2.0F * kRank})
            .save(box / "adapter", "style.safetensors");
        ModelFile candidate;
        if (isQuantized)
            candidate.addGptq("blocks.0.to_q", kExtent, merged, {8, 300});
        else
            candidate.addF32("blocks.0.to_q.weight", {kExtent.rows, kExtent.cols}, merged);
        return check({ModelFile()
                          .addF32("model.diffusion_model.blocks.0.to_q.weight", {kExtent.rows, kExtent.cols}, base)
                          .save(box / "base"),
                      candidate.save(box / "merged")},
                     box / "adapter/style.safetensors");
    }
};

} // namespace

class TestAdapters : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() { addSimdTargets(); }
    void init() { useSimdTarget(); }

    void figuresAgreeWithPeft_data() {
        QTest::addColumn<QString>("base");
        QTest::addColumn<QString>("adapter");
        for (const auto& [base, adapter] : {std::pair{"llama", "patterns/adapter"},
                                            {"llama", "dora/adapter"},
                                            {"gpt2", "gpt2/adapter"},
                                            {"gpt2", "gpt2-dora/adapter"},
                                            {"gguf/architectures/llama", "gguf/adapter"},
                                            {"gguf/architectures/llama/model.gguf", "gguf/adapter"},
                                            {"gguf/architectures/llama/model.gguf", "gguf/adapter.gguf"},
                                            {"lora/image/base", "image/adapter"},
                                            {"lora/image/base", "image/kohya.safetensors"},
                                            {"lora/image/base", "image/diffusers.safetensors"}})
            QTest::addRow("%s on %s", adapter, base) << base << adapter;
    }
    void figuresAgreeWithPeft() {
        QFETCH(const QString, base);
        QFETCH(const QString, adapter);
        const fs::path path = fixture("lora") / adapter.toStdString();
        const Report report = check({fixture(base.toStdString()), path.parent_path() / "merged"}, path);
        QCOMPARE(qs(join(report.candidates[0].notes, "")), "");
        std::vector<CsvRow> ours = parseCsv(tensorCsv(report));
        std::erase_if(ours, [](const CsvRow& row) { return row.at("delta_retained").empty(); });
        std::vector<CsvRow> theirs = parseCsv(readFile(path.parent_path() / "expected.csv"));
        QCOMPARE(ours.size(), theirs.size());
        // A GGUF reference has other names.
        for (std::vector<CsvRow>* rows : {&ours, &theirs})
            std::ranges::sort(*rows, {}, [](const CsvRow& row) { return numberIn(row, "delta_mean_abs"); });
        for (size_t i = 0; i < ours.size(); ++i) {
            for (const auto& [column, value] : theirs[i]) {
                if (column != "parameter" && !value.empty())
                    QVERIFY_CLOSE(numberIn(ours[i], column) / numberIn(theirs[i], column), 1.0, 1e-5);
            }
        }
        for (const RecordPtr& record : report.tensors)
            QVERIFY(!record->candidates[0].delta || record->candidates[0].diagnoses.empty());
        QCOMPARE(std::ranges::count(report.findings, FindingCode::LoraNotApplied, &Finding::code), 0);
    }

    void aWrongMergeIsNamed_data() {
        QTest::addColumn<float>("times");
        QTest::newRow("was not merged") << 0.0F;
        QTest::newRow("merged twice") << 2.0F;
        QTest::newRow("use_rslora was ignored") << 1 / 3.0F;
        QTest::newRow("the wrong scale") << 0.6F;
    }
    void aWrongMergeIsNamed() {
        QFETCH(const float, times);
        const Report report = Merge().mergedTimes(Sandbox(), times);
        QVERIFY_CLOSE(metric("delta_retained").of(report.tensors.at(0)->candidates[0]).value(), double{times}, 1e-5);
        QCOMPARE(report.findings.size(), 1U);
        QCOMPARE(qs(concat(codeName(report.findings[0].code), " ", report.findings[0].tensor)),
                 "lora-not-applied model.diffusion_model.blocks.0.to_q.weight");
        QVERIFY_CONTAINS(report.findings[0].message(), QTest::currentDataTag());
    }

    void aMergeSurvivesQuantization() {
        const Report report = Merge().mergedTimes(Sandbox(), 1, true);
        QVERIFY_CLOSE(metric("delta_retained").of(report.tensors.at(0)->candidates[0]).value(), 1.0, 0.01);
        QCOMPARE(report.findings.size(), 0U);
    }

    void anAdapterAloneGivesItsOwnFigures() {
        const std::vector<CsvRow> ours = parseCsv(tensorCsv(analyse({fixture("lora/gguf/adapter")})));
        const CsvRow theirs = parseCsv(readFile(fixture("lora/gguf/expected.csv"))).at(0);
        QCOMPARE(ours.at(0).at("parameter"), theirs.at("parameter"));
        QVERIFY_CLOSE(numberIn(ours[0], "delta_mean_abs") / numberIn(theirs, "delta_mean_abs"), 1.0, 1e-6);
        QCOMPARE(qs(ours[0].at("delta_retained")), "");
    }

    void whatCannotBeMeasuredIsSaid() {
        const Sandbox box;
        const auto noteOf = [&](const char* base, const fs::path& adapter) {
            return join(check({fixture(base), fixture(base)}, adapter).candidates[0].notes, "");
        };
        QVERIFY_CONTAINS(noteOf("gpt2", fixture("lora/dora/adapter")),
                         "2 of the adapter's 2 tensors cannot be measured");
        fs::copy(fixture("lora/dora/adapter"), box / "a");
        writeFile(box / "a/adapter_config.json", R"({"lora_alpha": 8, "init_lora_weights": "pissa"})");
        QVERIFY_CONTAINS(noteOf("llama", box / "a"), "pissa");
        fs::remove(box / "a/adapter_config.json");
        QVERIFY_CONTAINS(noteOf("llama", box / "a"), "adapter_config.json, which holds its scale, is missing");
        QVERIFY_CONTAINS(errorOf([] { openAdapter(fixture("llama")); }), "is a model, not a LoRA adapter");
        // A model with low-rank parts of its own keeps them as tensors.
        const Model model(
            ModelFile().addZeros("l.weight", {64, 64}).addZeros("l.lora_A.weight", {2, 64}).save(box / "m"));
        QVERIFY(!model.isAdapter() && model.weights().size() == 2);
    }
};

QTEST_GUILESS_MAIN(TestAdapters)
#include "tst_adapters.moc"
