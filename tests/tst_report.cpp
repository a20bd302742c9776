// Totals, figures, saved reports and the cache.

#include "engine/analysis/report_cache.h"
#include "engine/figures/charts.h"
#include "engine/figures/figure_csv.h"
#include "engine/figures/tensor_figures.h"
#include "engine/findings/findings.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/model_card.h"
#include "engine/report/export/prose.h"
#include "engine/report/export/tables.h"
#include "engine/report/head_to_head.h"
#include "engine/report/import/import.h"
#include "engine/report/summary.h"
#include "tests/support/helpers.h"

#include <nlohmann/json.hpp>

using namespace ql;
using namespace ql::test;

namespace {

/// One block each: 20 dB, 0 dB, exact, NaN, of another shape, in the reference only.
std::vector<fs::path> makeEveryState(const Sandbox& box) {
    ModelFile reference;
    ModelFile candidate;
    for (int block = 0; const float value : {11.0F, 20.0F, 10.0F, std::nanf(""), 1.0F, 1.0F}) {
        const std::string name = concat("layers.", block, ".w.weight");
        reference.addF32(name, {2, 2}, std::vector(4, 10.0F));
        if (block < 5)
            candidate.addF32(name, block == 4 ? Shape{4} : Shape{2, 2}, std::vector(4, value));
        ++block;
    }
    return {reference.save(box / "r"), candidate.save(box / "c")};
}

/// The cache does not trust files that were written a moment ago.
void letFilesSettle() {
    QTest::qSleep(50);
}

} // namespace

class TestReport : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void metricsFollowTheirDefinitions() {
        const Sandbox box;
        const Report report =
            analyse({ModelFile().addF32("w", {4}, std::vector{3.0F, 4.0F, 0.0F, 0.0F}).save(box / "r"),
                     ModelFile().addBf16("w", {4}, std::vector{3.0F, 0.0F, 0.0F, 2.0F}).save(box / "c")});
        const CsvRow row = parseCsv(tensorCsv(report)).at(0);
        const std::map<std::string, double> expected{{"mae", 1.5},
                                                     {"rmse", std::sqrt(5)},
                                                     {"mean_signed_error", -0.5},
                                                     {"relative_l2", std::sqrt(0.8)},
                                                     {"cosine_similarity", 9 / (5 * std::sqrt(13))},
                                                     {"snr_db", 10 * std::log10(1.25)},
                                                     {"max_abs_error", 4},
                                                     {"abs_error_p50_sampled", 1},
                                                     {"abs_error_p95_sampled", 3.7},
                                                     {"stored_bytes", 8},
                                                     {"bits_per_weight", 16}};
        for (const auto& [column, value] : expected)
            QVERIFY_CLOSE(numberIn(row, column), value, 1e-12);
        QCOMPARE(concat(row.at("quantized"), row.at("reference_dtype"), row.at("candidate_dtype")),
                 "Falsetorch.float32torch.bfloat16");
        QCOMPARE(row.at("storage_endpoint_rate") + row.at("code_histogram") + row.at("block"), "");
    }

    void totalsComeFromSumsAndSayWhatTheyLeaveOut() {
        const Sandbox box;
        const std::vector<fs::path> models = makeEveryState(box);
        RunRequest request = requestFor(models);
        request.extras.only = Pattern(R"(\.[0125]\.)");
        Run analysis(request);
        analysis.execute();
        const CsvRow all = parseCsv(summaryCsv(analysis.snapshot())).at(0);
        QVERIFY_CLOSE(numberIn(all, "snr_db"), 10 * std::log10(300.0 / 101), 1e-9);
        QCOMPARE(all.at("worst_tensor"), "layers.1.w.weight");
        QCOMPARE(all.at("quantized_snr_db"), "");
        QVERIFY_CONTAINS(plainSummary(analysis.snapshot()), "1 only-in-reference");

        const HeadToHead both = compareCandidates(analyse({models[0], models[1], models[0]}), kFirstCandidate,
                                                  kSecondCandidate, metric("max_abs_error"), 9);
        QCOMPARE(both.a.tensors, 4U);
        QCOMPARE(both.b.tensors, 4U);
        QCOMPARE(both.leftOut, 2U);
    }

    void everyCellStateIsToldApart() {
        const Sandbox box;
        const std::vector<fs::path> models = makeEveryState(box);
        const auto statesOf = [](const Report& report) {
            std::vector<std::string> states;
            for (const CsvRow& row : parseCsv(figureCsv(overviewFigure(report, {{kFirstCandidate}}))))
                states.push_back(row.at("state") + "=" + row.at("SNR (dB)"));
            return join(states, " ");
        };
        QCOMPARE(statesOf(analyse(models)), "value=20 value=0 exact=inf NaN or infinity= failed= in one model only=");
        QVERIFY_CONTAINS(statesOf(pairPaths(models)->outline()), "not computed yet= failed=");
        QCOMPARE(worstTensors(analyse(models), std::array{kFirstCandidate}, defaultMetric(), 9),
                 (std::vector{TensorId{3}, TensorId{4}, TensorId{1}, TensorId{0}}));
    }

    void expertsGetAMapOfTheirOwn() {
        const Sandbox box;
        ModelFile reference;
        ModelFile candidate;
        for (const int expert : {0, 1, 2}) {
            for (const char* kind : {"up", "down"}) {
                const std::string name = concat("layers.0.mlp.experts.", expert, ".", kind, ".weight");
                reference.addF32(name, {2, 2}, std::vector(4, 1.0F));
                candidate.addF32(name, {2, 2}, std::vector(4, expert == 2 ? 2.0F : 1.0F));
            }
        }
        const Figure figure =
            overviewFigure(analyse({reference.save(box / "r"), candidate.save(box / "c")}), {{kFirstCandidate}});
        QCOMPARE(figure.panels.size(), 2U);
        QCOMPARE(figure.panels[0].grid.at(0).members, 3U);
        QCOMPARE(figure.panels[0].grid[0].tensorName, "layers.0.mlp.experts.2.down.weight");
        QCOMPARE(figure.panels[0].grid[0].value, 10 * std::log10(3));
        QCOMPARE(figure.panels[1].y.labels, (std::vector<std::string>{"0", "1", "2"}));
        QCOMPARE(figure.panels[1].grid.at(1).state, CellState::Exact);
    }

    void aSavedReportReadsBackWhole() {
        const Sandbox box;
        for (const Report& report : {analyse({demo("original"), demo("w4"), demo("mixed")}),
                                     analyse(makeEveryState(box)), analyse({demo("mixed")})}) {
            writeFile(box / "report.txt", reportJson(report));
            QVERIFY(isImportable(box / "report.txt"));
            const Report read = importFile(box / "report.txt");
            QVERIFY(tensorCsv(read) == tensorCsv(report));
            QVERIFY(reportJson(read) == reportJson(report));
            QVERIFY(*read.tensors.front() == *report.tensors.front() && *read.tensors.back() == *report.tensors.back());
            QVERIFY(read.candidates.back().overrides->layers == report.candidates.back().overrides->layers);
            QVERIFY(!contains(reportJson(report), SOURCE_DIR));
        }
    }

    void aReportOfFormat1StillOpens() {
        const Report report = importFile(fixture("reports/format-1.json"));
        QCOMPARE(report.candidates.at(0).overrides->rules.size(),
                 Model(fixture("autoround-sym/model")).overrides()->rules.size());
        for (const CsvRow& expected : parseCsv(readFile(fixture("autoround-sym/expected.csv")))) {
            const Entry& entry = recordNamed(report, expected.at("parameter")).candidates[0];
            QVERIFY_CLOSE(entry.sums.value().squaredError, numberIn(expected, "sum_squared_error"),
                          1e-6 * numberIn(expected, "sum_squared_error"));
            QCOMPARE(entry.detail->map.rms.empty(), expected.at("quantized") == "False");
        }
    }

    void format1KeepsWhatItSaidOfTheServers() {
        const Sandbox box;
        nlohmann::json stored = nlohmann::json::parse(readFile(fixture("reports/format-1.json")));
        nlohmann::json& overrides = stored["candidates"][0]["overrides"];
        overrides["warnings"] = {"vLLM and SGLang refuse the packing format auto_round; they load others"};
        overrides["layers"][0].update({{"in_vllm", "8-bit, group 32, asymmetric"}, {"in_sglang", "unquantized"}});
        overrides["layers"][1]["in_sglang"] = "4-bit mx_fp, per channel";
        writeFile(box / "old.json", stored.dump());
        const Overrides read = *importFile(box / "old.json").candidates.at(0).overrides;
        QCOMPARE(read.layers.at(0).serversText(), "vLLM: 8-bit, group 32, asymmetric; SGLang: unquantized");
        QCOMPARE(read.layers.at(1).textOf(Server::Sglang), "4-bit mx_fp, per channel");
        QCOMPARE(read.refusals.at(1).text(), "SGLang refuses the packing format auto_round");
    }

    void everyReleasedFormatKeepsItsEvidence_data() {
        QTest::addColumn<QString>("file");
        QTest::newRow("1") << "format-1.json";
        QTest::newRow("2") << "format-2.json";
    }
    void everyReleasedFormatKeepsItsEvidence() {
        QFETCH(const QString, file);
        const Report report = withFindings(importFile(fixture("reports/troubled") / file.toStdString()));
        const auto entryOf = [&](const char* kind) {
            return recordNamed(report, concat("model.layers.0.", kind, "_proj.weight")).candidates.at(0);
        };
        QVERIFY(entryOf("self_attn.k").hasProblem(Problem::Kind::NonFinite));
        QVERIFY(entryOf("self_attn.o").hasProblem(Problem::Kind::ShapeMismatch));
        QVERIFY(entryOf("self_attn.v").hasProblem(Problem::Kind::CutShort));
        QCOMPARE(entryOf("self_attn.v").problems.at(0).file, "model.safetensors");
        QCOMPARE(entryOf("self_attn.q").diagnoses.at(0).cause, Cause::Scaled);
        QVERIFY(hasStep(entryOf("mlp.up").steps, Step::Kind::InputsUnfolded));
        QCOMPARE(report.findings.size(), 5U);
        QCOMPARE(report.lacksSurveys, file == "format-1.json");
    }

    void aDamagedReportIsRefusedWithItsCause_data() {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        const auto row = [](const char* cause, const char* from, const char* to) {
            QTest::newRow(cause) << from << to;
        };
        row("use a newer one", R"("format_version":1)", R"("format_version":99)");
        row("not a file that Quantloupe knows", "quantloupe-report", "other");
        row("is not valid JSON", R"("tensors":[)", R"("tensors":)");
        row("status: an unknown word", R"("status":"ok")", R"("status":"fine")");
        row("label: it has the wrong type", R"("label":)", R"("label":7,"x":)");
        row("a map does not fit its size", R"("cell":{"rows":16)", R"("cell":{"rows":0)");
        row("a rule that does not exist", R"("rule":)", R"("rule":999,"x":)");
        row("lacks an entry", R"("candidates":[{"status")", R"("candidates":[{},{"status")");
    }
    void aDamagedReportIsRefusedWithItsCause() {
        QFETCH(const QString, from);
        QFETCH(const QString, to);
        const Sandbox box;
        writeFile(box / "r.json", qs(readFile(fixture("reports/format-1.json"))).replace(from, to).toStdString());
        QVERIFY_CONTAINS(errorOf([&] { importFile(box / "r.json"); }), QTest::currentDataTag());
    }

    void theCacheIsNeverStale() {
        const Sandbox box;
        const auto candidate = [&](float value) {
            return ModelFile().addF32("w", {1}, std::vector{value}).save(box / "c");
        };
        const std::vector models{ModelFile().addZeros("w", {1}).save(box / "r"), candidate(1)};
        const auto cached = [&](bool exact = false) { return ReportCache(*pairPaths(models), exact).load(); };
        const auto store = [&] {
            letFilesSettle();
            ReportCache(*pairPaths(models), false).store(analyse(models));
            return cached().has_value();
        };
        QVERIFY(!cached() && store());
        QVERIFY(tensorCsv(cached().value()) == tensorCsv(analyse(models)));
        QVERIFY(!cached(true));

        const auto modified = fs::last_write_time(box / "c/model.safetensors");
        fs::last_write_time(candidate(2) / "model.safetensors", modified);
        QVERIFY(!cached() && store());
        writeFile(box / "c/config.json", "{}");
        QVERIFY(!cached() && store());
        for (const auto& entry : fs::directory_iterator(box / "cache/quantloupe/reports"))
            fs::resize_file(entry, 100);
        QVERIFY(!cached());
    }

    void theCacheKeepsWithinItsLimitAndTakesNoPartialReport() {
        const Sandbox box;
        const ComparisonPtr comparison = pairPaths({demo("original"), demo("w4")});
        const Report report = analyse({demo("original"), demo("w4")});
        const uint64_t limit = reportJson(report).size() * 3 / 2;

        ReportCache(*comparison, false, limit).store(report);
        letFilesSettle();
        ReportCache(*comparison, true, limit).store(report);
        QVERIFY(ReportCache(*comparison, true).load() && !ReportCache(*comparison, false).load());
    }

    void namesStayText() {
        const Sandbox box;
        const char* name = R"(=HYPERLINK(\"x\",1)|<b>*a*\u001b[2J\n)";
        Report report = analyse({ModelFile().addZeros(name, {2, 2}).save(box / "r"),
                                 ModelFile().addF32(name, {2, 2}, std::vector(4, 1.0F)).save(box / "c")});
        report.setLabels({"r", "@[x](http://y)"});
        const CsvRow row = parseCsv(tensorCsv(report)).at(0);
        QCOMPARE(row.at("parameter"), R"('=HYPERLINK("x",1)|<b>*a*?[2J?)");
        QCOMPARE(row.at("format_id"), "'@[x](http://y)");
        QVERIFY(!contains(plainSummary(report), "\x1b"));
        QVERIFY_CONTAINS(modelCard(report, {}), R"(\|\<b\>\*a\*)");
        QVERIFY_CONTAINS(modelCard(report, {}), R"(\@\[x\](http\://y))");
    }

    void detailKeepsToOneBudget() {
        QCOMPARE(Resolution::forTensorCount(300).mapSide, 32);
        QCOMPARE(Resolution::forTensorCount(20'000).mapSide, 4);
        QCOMPARE(Resolution::forTensorCount(500'000).mapSide, 0);
        const Sandbox box;
        ModelFile many;
        for (int i = 0; i < 26'000; ++i)
            many.addF32(concat("t.", i, ".w"), {2}, std::vector{1.0F, 2.0F});
        const Report report = analyse({many.save(box / "r"), box / "r"});
        QVERIFY(report.tensors[0]->candidates[0].absErrorPercentiles &&
                report.tensors[0]->reference.detail->values.counts.empty());
    }
};

QTEST_GUILESS_MAIN(TestReport)
#include "tst_report.moc"
