// What a report comes to: the ladder, the facts and conclusions on a model, its card, and the scales of its figures.

#include "engine/containers/block_types.h"
#include "engine/figures/heatmaps.h"
#include "engine/figures/ladder_figure.h"
#include "engine/figures/scales.h"
#include "engine/figures/type_legend.h"
#include "engine/report/conclusions.h"
#include "engine/report/export/model_card.h"
#include "engine/report/import/import.h"
#include "engine/report/ladder_text.h"
#include "engine/report/model_facts.h"
#include "engine/run/full_metadata.h"
#include "tests/support/program.h"
#include "tests/support/samples.h"
#include "tests/support/synthetic.h"
#include "widgets/plots/colors.h"

#include <QTest>

#include <bit>
#include <cmath>
#include <random>
#include <set>

using namespace ql;
using namespace ql::test;

namespace {

struct File {
    std::string label;
    uint64_t bytes;
    std::vector<double> stretches; ///< empty if it was not measured
    uint64_t headerBytes = 0;
};

Report reportOfFiles(const std::vector<File>& files) {
    Report report{.reference = ModelInfo{.label = "original"}};
    for (const auto& [label, bytes, stretches, headerBytes] : files) {
        ModelInfo& model = report.candidates.emplace_back(
            ModelInfo{.label = label, .fileBytes = bytes + headerBytes, .storedBytes = bytes});
        if (stretches.empty())
            continue;
        const double mean = std::ranges::fold_left(stretches, 0.0, std::plus()) / static_cast<double>(stretches.size());
        model.output = OutputError{.text = {.id = "text"},
                                   .perplexity = 10,
                                   .divergence = Divergence{.mean = mean,
                                                            .standardError = standardErrorOf(stretches),
                                                            .referencePerplexity = 9,
                                                            .stretches = stretches}};
    }
    return report;
}

std::map<std::string, std::string> beatersIn(const Report& report) {
    std::map<std::string, std::string> beaters;
    for (const Rung& rung : Ladder(report).rungs) {
        if (rung.beatenBy)
            beaters[report.candidates[rung.candidate].label] = report.candidates[*rung.beatenBy].label;
    }
    return beaters;
}

std::string verdictWithin(const Report& report, uint64_t bytes) {
    const OutputVerdict verdict = budgetVerdict(report, Ladder(report), bytes).value();
    return verdict.headline + " " + verdict.reason;
}

} // namespace

class TestSummary : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlyAClearGapToAFileNoLargerBeatsOne() {
        const Report report = reportOfFiles({{"large", 300, {0.01, 0.02, 0.03}},
                                             {"plain", 200, {0.30, 0.41, 0.52}},
                                             {"calibrated", 200, {0.20, 0.30, 0.40}, 7}, // its header is longer
                                             {"noisy", 250, {0.10, 0.60, 0.23}},
                                             {"small", 100, {1, 2, 3}},
                                             {"unmeasured", 150, {}}});
        QCOMPARE(beatersIn(report), (std::map<std::string, std::string>{{"plain", "calibrated"}}));
        QCOMPARE(ladderVerdict(report, Ladder(report)).value().reason,
                 "From the smallest: small, calibrated, noisy, large. 1 file is beaten by one that is no larger. 1 "
                 "file is not ranked.");
        QVERIFY_CONTAINS(verdictWithin(report, 299), "calibrated is the best file that fits");
        QVERIFY_CONTAINS(verdictWithin(report, 299), "leaves out 1 file");
        QVERIFY_CONTAINS(verdictWithin(report, 300), "large is the best");
        QVERIFY_CONTAINS(verdictWithin(report, 99), "No sound file fits in 99 B. The smallest is small");
    }

    void aBrokenFileOrAnotherTextRanksNothing() {
        Report report = reportOfFiles({{"broken", 100, {0.01, 0.02, 0.03}},
                                       {"elsewhere", 110, {0.01, 0.02, 0.03}},
                                       {"sound", 200, {0.3, 0.4, 0.5}}});
        report.findings = {
            {.code = FindingCode::ConfigMismatch, .severity = Severity::Error, .candidate = kFirstCandidate}};
        report.candidates[1].output.edit().text.id = "another";
        QVERIFY(beatersIn(report).empty());
        QVERIFY_CONTAINS(verdictWithin(report, 1000), "sound is the best");
        QVERIFY_CONTAINS(modelCard(report, {}), "KL measured on another text");
    }

    void weightErrorMarksNoFileAndSaysSo() {
        const Report report = analyse({demo("original"), demo("w4"), demo("mixed")});
        QVERIFY(beatersIn(report).empty() && !ladderVerdict(report, Ladder(report)));
        const Figure figure = ladderFigure(report, Ladder(report), summarizeAll(report));
        QVERIFY_CONTAINS(figure.title, "ranks no methods");
        QCOMPARE(figure.panels.at(0).series.back().pointNames, (std::vector<std::string>{"w4", "mixed"}));
    }

    void aLosslessCopyDoesNotSetTheLadderScale() {
        const Report report =
            reportOfFiles({{"copy", 900, {0, 0, 0}}, {"q8", 500, {1e-3, 1e-3, 1e-3}}, {"q4", 250, {0.1, 0.1, 0.1}}});
        const Panel panel = ladderFigure(report, Ladder(report), summarizeAll(report)).panels.at(0);
        QVERIFY(panel.y.range.low > 1e-6);
        QCOMPARE(panel.series.back().y.back(), 0.0);
        QCOMPARE(panel.shownY(panel.series.back(), 2), panel.y.range.low);
    }

    void labelsLoseTheStartThatMostShare() {
        const auto shortened = [](const std::vector<std::string>& labels) {
            Report report;
            for (const std::string& label : labels)
                report.candidates.push_back({.label = label});
            return join(ShortLabels(report).labels, " ");
        };
        QCOMPARE(shortened({"Qwen2.5-7B-Instruct-Q4_K_M", "Qwen2.5-7B-Instruct-Q4_K_S", "mine"}), "Q4_K_M Q4_K_S mine");
        QCOMPARE(shortened({"run-1", "run-2"}), "run-1 run-2");
        QCOMPARE(shortened({"a-very-long-model-Q8_0", "a-very-long-model-Q4_0", "Q8_0"}),
                 "a-very-long-model-Q8_0 a-very-long-model-Q4_0 Q8_0");
    }

    void inspectSaysWhatAModelIs() {
        const Sandbox box;
        GgufFile()
            .addText("general.architecture", "olmo2")
            .addText("general.name", "Tiny")
            .addNumber("general.file_type", 15)
            .addNumber("olmo2.context_length", 4096)
            .addText("quantize.imatrix.file", "/home/somebody/tiny.imatrix")
            .addText("quantize.imatrix.dataset", R"(C:\Users\somebody\calib.txt)")
            .addTensor("blk.0.ffn_up.weight", {2, 256}, ggmlTypeNamed("Q4_K"), std::string(288, '\0'))
            .save(box / "tiny.gguf");
        const QString printed = qs(run(box, "inspect tiny.gguf --metadata").out).simplified();
        for (const char* fact : {"Type Q4_K_M", "Context 4096 tokens", "Bits per weight 4.50", "Original Tiny",
                                 "Importance matrix yes, tiny.imatrix, from calib.txt", "mlp Q4_K 512 4.50 288 B 100%",
                                 "The weights were not read", "quantize.imatrix.dataset: calib.txt"})
            QVERIFY_CONTAINS(printed, fact);
        QVERIFY(!printed.contains("somebody"));
        QVERIFY_CONTAINS(run(box, "inspect " + asQString(fixture("gguf/imatrix.gguf"))).out, "blk.0.attn_q.weight");
    }

    void tokenIdsShowTheirText() {
        const Sandbox box;
        fs::copy(fixture("llama"), box / "m");
        writeFile(box / "m/tokenizer.json",
                  R"({"model": {"type": "BPE", "merges": [], "vocab": {"a": 0, "<s>": 1, "</s>": 2}}})");
        writeFile(box / "m/generation_config.json", R"({"eos_token_id": [2, 7], "pad_token_id": -1})");
        writeFile(box / "m/tokenizer_config.json", "{ broken");
        const Metadata metadata = fullMetadataOf(Model(box / "m").checkpoint());
        QCOMPARE(valueOf(metadata, "bos_token_id"), "1 (<s>)");
        QCOMPARE(valueOf(metadata, "generation_config.eos_token_id"), "[2,7] (</s>, not in the vocabulary)");
        QCOMPARE(valueOf(metadata, "generation_config.pad_token_id"), "-1");
        QVERIFY_CONTAINS(valueOf(metadata, "tokenizer_config").value(), "cannot be read");
    }

    void whatRoundingTakesFromAnAdapterAgreesWithASimulation() {
        const Sandbox box;
        writeFile(box / "merge.json",
                  std::ranges::find(conclusiveSamples(), std::string("merge.json"), &Sample::name)->text);
        const Conclusion estimate = observationsOn(importFile(box / "merge.json"), kFirstCandidate).at(0);
        const auto inBf16 = [](float value) {
            return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x8000) & 0xFFFF0000);
        };
        QVERIFY_CONTAINS(estimate.detail, "bf16 weight above 0.0078");
        QVERIFY(inBf16(0x1.fep-8F + 3e-5F) != 0x1.fep-8F && inBf16(0x1p-7F + 3e-5F) == 0x1p-7F);

        std::mt19937 random(1);
        std::normal_distribution<float> weights(0, 0.02F);
        std::normal_distribution<float> deltas(0, 3e-5F * 1.2533F); // whose mean size is 3e-5
        int unchanged = 0;
        for (int trial = 0; trial < 100'000; ++trial) {
            const float weight = inBf16(weights(random));
            unchanged += inBf16(weight + deltas(random)) == weight ? 1 : 0;
        }
        QVERIFY_CLOSE(qs(estimate.headline).section(u' ', 7, 7).remove(u'%').toDouble(), unchanged / 1000.0, 1.0);
    }

    void neitherAnOutlierNorNoiseSetsAScale() {
        ScaleSample sample;
        for (int tensor = 0; tensor < 50; ++tensor)
            sample.add(21 + 0.004 * tensor, true);
        for (const double outlier : {45.0, -3.0})
            sample.add(outlier, true);
        sample.add(140, false);
        const ColorScale scale = colorScaleFor(defaultMetric(), sample);
        QVERIFY_CLOSE(scale.range.high, 21.2, 0.1);
        QVERIFY_CLOSE(scale.range.low, 15.0, 0.1);
        QCOMPARE(differenceScaleFor(defaultMetric(), {0.01, -0.02}, {21}).range, (Range{-6, 6}));
    }

    void worseIsRedInEveryViewAndTheme() {
        const auto isRed = [](const QColor& color) {
            return color.red() > color.green() + 60 && color.red() > color.blue() + 60;
        };
        for (const PlotTheme& theme : {PlotTheme::forExport(), PlotTheme{Qt::black, Qt::white}}) {
            for (const auto& [id, usual, worse] :
                 {std::tuple{"snr_db", 20.0, 5.0}, {"harm", 1e-4, 1e-2}, {"cosine_similarity", 0.995, 0.9}}) {
                const ColorMap colors(colorScaleFor(metric(id), {{usual}, {usual}}), theme);
                QVERIFY(isRed(colors(worse)) && !isRed(colors(usual)));
                const ColorMap gaps(differenceScaleFor(metric(id), {}, {usual}), theme);
                QVERIFY(isRed(gaps(worse - usual)) && !isRed(gaps(usual - worse)));
                QVERIFY(std::abs(QColor(gaps(0)).lightnessF() - theme.background.lightnessF()) < 0.25F);
            }
        }
    }

    void aTypeHasOneColourThatGrowsLighterWithItsBits() {
        QCOMPARE(colorOfType(storageTypeOf("W4G64", 4, 64)), colorOfType(storageTypeOf("gptq-int4-g64", 4, 64)));
        QCOMPARE(storageTypeOf("Q5_1", 6, std::nullopt), storageTypeOf("Q5_1", 5, 32)); // a log counts its scales too
        std::vector<int> lumas;
        for (const char* name : {"IQ1_S", "Q2_K", "Q3_K", "Q4_0", "Q5_0", "Q6_K", "Q8_0"})
            lumas.push_back(qGray(colorOfType(storageTypeOf(name, 0, {})).rgb()));
        QVERIFY(std::ranges::is_sorted(lumas));
    }

    void aMapHoldsOnlyWhatConcernsItsModels() {
        const Report report = analyse({demo("original"), demo("w4"), fixture("gpt2")});
        QCOMPARE(overviewFigure(report, {{kFirstCandidate}}).panels.size(), 2U);
        const Report gguf = analyse({fixture("gguf/llama"), fixture("gguf/llama-Q4_K_M.gguf")});
        for (const Panel& panel : overviewFigure(gguf, {{kFirstCandidate}}).panels)
            QVERIFY(std::ranges::none_of(panel.grid, &GridCell::isOverridden));
    }

    void onlyMetricsWithDataAreOffered() {
        const auto offered = [](const Report& report) {
            std::set<std::string_view> ids;
            for (const Metric* metric : metricsWithData(report, {&kFirstCandidate, 1}))
                ids.insert(metric->id);
            return ids;
        };
        const std::set<std::string_view> usual = offered(analyse({demo("original"), demo("w4")}));
        QVERIFY(usual.contains("snr_db") && usual.contains("saturation_rate"));
        for (const char* id : {"lora_rank", "harm", "weighted_relative_squared_error", "dot_product"})
            QVERIFY(!usual.contains(id));
        const Sandbox box;
        writeFile(box / "e.csv", "parameter,snr_db\nblocks.0.w.weight,20\n");
        QCOMPARE(offered(importFile(box / "e.csv")), std::set<std::string_view>{"snr_db"});
    }

    void aCardStatesFindingsAndMethodAndItsSvgHasAGenericFont() {
        const DemoBox box;
        QCOMPARE(
            run(box, "compare original w4 mixed damaged --output-error --markdown c.md --plots p --plot-format svg")
                .status,
            0);
        const std::string card = readFile(box / "c.md");
        for (const char* part :
             {"w4 is the one to take", "| Beaten by w4 |", "**Error on damaged:**", "Compared with original (bf16",
              "Measured on 2048 tokens of scoring-text.txt", "](p/ladder.svg)"})
            QVERIFY_CONTAINS(card, part);
        const QString svg = qs(readFile(box / "p/ladder.svg"));
        QCOMPARE(svg.count("font-family="), svg.count(", sans-serif\""));
        QVERIFY_CONTAINS(svg, ">mixed<");
        QVERIFY_CONTAINS(svg, "viewBox=\"0 0 800 ");
    }
};

QTEST_GUILESS_MAIN(TestSummary)
#include "tst_summary.moc"
