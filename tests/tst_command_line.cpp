// The built program, with no display.

#include "tests/support/program.h"

#include <QImage>
#include <QXmlStreamReader>

using namespace ql;
using namespace ql::test;

class TestCommandLine : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theCsvHasTheContractsColumnsAndIsAloneOnStandardOutput() {
        const DemoBox box;
        const Outcome outcome = run(box, "compare original w4 mixed w4 --label first --label w4 --csv -");
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.err, "");
        QCOMPARE(
            outcome.out.substr(0, outcome.out.find('\n')),
            "format_id,parameter,subsystem,quantized,reference_dtype,candidate_dtype,storage_dtype,elements,mae,rmse,"
            "mean_signed_error,relative_l2,cosine_similarity,snr_db,max_abs_error,abs_error_p50_sampled,"
            "abs_error_p95_sampled,abs_error_p99_sampled,abs_error_p999_sampled,storage_endpoint_rate,sum_abs_error,"
            "sum_squared_error,sum_signed_error,reference_sum_squared,candidate_sum_squared,dot_product,status,shape,"
            "block,kind,storage_format,stored_bytes,bits_per_weight,transform,saturation_rate,code_histogram,"
            "weighted_relative_squared_error,lora_rank,lora_alpha,lora_scale,delta_max_abs,delta_mean_abs,delta_"
            "retained,output_snr_db,harm");
        const std::vector<CsvRow> rows = parseCsv(outcome.out);
        QCOMPARE(rows.size(), 3 * 57U);
        QCOMPARE(concat(rows[0].at("format_id"), " ", rows[57].at("format_id"), " ", rows[114].at("format_id")),
                 "first w4 w4-2");
        QCOMPARE(concat(rows[0].at("parameter"), " ", rows[0].at("snr_db")), "lm_head.weight inf");
    }

    void checkFailsAsItIsToldAndSaysWhatItCouldNotTest() {
        const DemoBox box;
        const Outcome alone = run(box, "check damaged");
        QCOMPARE(alone.status, 0);
        QVERIFY_CONTAINS(alone.out, "No findings.\nTested: the values of 57 tensors; the quantization config");
        QVERIFY_CONTAINS(alone.out, "\nNot tested: whether the weights are the original's");
        const Outcome damaged = run(box, "check damaged --reference original --json -");
        QCOMPARE(damaged.status, 1);
        QVERIFY_CONTAINS(
            damaged.out,
            R"("findings":[{"code":"unexplained-error","severity":"error","candidate":0,"tensor":"model.layers.2.mlp.up_proj.weight")");
        QCOMPARE(run(box, "check w4 --reference original --fail-on warning").status, 0);
        const QString splitGroup = "check '" + asQString(fixture("ct-fp8/model")) + "'";
        QCOMPARE(run(box, splitGroup).status, 0);
        QCOMPARE(run(box, splitGroup + " --fail-on warning").status, 1);
        fs::resize_file(box / "w4/model.safetensors", 500'000);
        QCOMPARE(run(box, "check w4 --json cut.json").status, 1);
        QVERIFY_CONTAINS(readFile(box / "cut.json"), R"("code":"damaged-file")");
        QCOMPARE(run(box, "check nowhere").status, 2);
        QCOMPARE(run(box, "check mixed --adapter w4").status, 2);
    }

    void aCsvKeepsItsPlaceAmongLiveCandidates() {
        const DemoBox box;
        run(box, "compare original w4 --csv a.csv");
        run(box, "compare original mixed --csv b.csv");
        const std::string live = run(box, "compare original w4 mixed --summary-csv -").out;
        QCOMPARE(qs(run(box, "compare original a.csv mixed --summary-csv -").out), qs(live));
        QCOMPARE(qs(run(box, "inspect a.csv b.csv --summary-csv -").out), qs(live));
        QVERIFY_CONTAINS(run(box, "compare original a.csv mixed --csv a.csv").err, "is the report that is being read");
    }

    void aSavedReportMayHaveTensorsThatTheLiveReferenceLacks() {
        const DemoBox box;
        run(box, "compare original w4 --json w4.json");
        ModelFile().addF32("lm_head.weight", {2}, std::vector(2, 1.0F)).save(box / "small");
        const std::vector<CsvRow> rows = parseCsv(run(box, "compare small mixed w4.json --csv -").out);
        QCOMPARE(rows.size(), 2 * 57U);
        QCOMPARE(rows.back().at("status"), "ok");
    }

    void mergedPartsAreTheReportOfOneRun() {
        const DemoBox box;
        fs::copy(fixture("awq-folded/model"), box / "awq");
        fs::copy(fixture("awq-folded-original"), box / "unfolded");
        for (const auto& [models, count] : {std::pair{"original mixed damaged", 3}, {"unfolded awq", 20}}) {
            const Outcome whole = run(box, qs(concat("compare ", models, " --json whole.json")));
            std::string parts;
            for (int number = 1; number <= count; ++number) {
                parts = concat(number, ".json ", parts);
                QCOMPARE(run(box, qs(concat("compare ", models, " --part ", number, "/", count, " --json ", number,
                                            ".json")))
                             .status,
                         0);
            }
            QCOMPARE(qs(run(box, qs("merge --json merged.json " + parts)).out), qs(whole.out));
            QVERIFY(readFile(box / "merged.json") == readFile(box / "whole.json"));
        }
    }

    void partsThatDoNotBelongTogetherAreRefused() {
        const DemoBox box;
        run(box, "compare original w4 --part 1/2 --json 1.json");
        // The same bytes elsewhere are the same input.
        fs::copy(box / "w4", box / "staged");
        run(box, "compare original staged --part 2/2 --json 2.json");
        QCOMPARE(run(box, "merge 1.json 2.json").status, 0);
        QVERIFY_CONTAINS(run(box, "merge 2.json").err, "of the 2 parts, 1 is missing");
        QVERIFY_CONTAINS(run(box, "merge 1.json 2.json 1.json").err, "is part 1, and so is 1.json");
        for (const auto& [other, cause] : {std::pair{"damaged --part 2/2", "other files"},
                                           {"w4 --exact --part 2/2", "other options"},
                                           {"w4 --part 2/3", "is one of 3 parts"},
                                           {"w4", "is not a part"}}) {
            run(box, qs(concat("compare --json x.json original ", other)));
            const Outcome outcome = run(box, "merge 1.json x.json");
            QCOMPARE(outcome.status, 2);
            QVERIFY_CONTAINS(outcome.err, cause);
        }
        QCOMPARE(run(box, "compare original w4 --part 0/2").status, 2);
    }

    void freshCachedAndSavedGiveTheSameCsv() {
        const DemoBox box;
        const Outcome fresh = run(box, "compare original w4 mixed --no-cache --json report.json --csv -");
        QVERIFY(!fs::exists(box / "cache"));
        QTest::qSleep(50);
        QVERIFY_CONTAINS(run(box, "compare original w4 mixed --label other --threads 7").out, "other");
        const fs::path cached = *fs::directory_iterator(box / "cache/quantloupe/reports");
        const uint64_t inode = SystemFile(cached, {}).stamp().inode;
        QVERIFY(run(box, "compare original w4 mixed --csv -").out == fresh.out);
        QCOMPARE(SystemFile(cached, {}).stamp().inode, inode); // it was not written again
        QVERIFY(run(box, "compare original w4 mixed --no-cache --csv -").out == fresh.out);
        fs::remove_all(box / "original");
        QVERIFY(run(box, "inspect report.json --csv -").out == fresh.out);
    }

    void plotsAndMarkdownNeedNoDisplay() {
        const DemoBox box;
        fs::create_directory(box / "card");
        const Outcome outcome =
            run(box, "compare original w4 mixed --markdown card/q.md --plots 'card/my plots' --summary-csv s.csv");
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.err, "");
        const std::string markdown = readFile(box / "card/q.md");
        for (const std::string name :
             {"overview", "storage", "depth", "size-against-error", "difference", "scatter", "worst-tensor"}) {
            QVERIFY(QImage(asQString(box / "card/my plots" / (name + ".png"))).width() == 1600);
            QVERIFY_CONTAINS(markdown, "](my%20plots/" + name + ".png)");
        }
        // check_against_torch.py gives 19.57 dB for the quantized tensors of w4.
        QVERIFY_CONTAINS(outcome.out, "19.57 dB");
        QVERIFY_CLOSE(numberIn(parseCsv(readFile(box / "s.csv")).at(0), "quantized_snr_db"), 19.57, 0.005);

        QCOMPARE(
            run(box, "compare original w4 --plots p --plot-format svg --metric relative_l2 --label '<b>&\"'").status,
            0);
        QString text;
        QXmlStreamReader svg(QByteArray::fromStdString(readFile(box / "p/overview.svg")));
        while (!svg.atEnd())
            text += svg.readNext() == QXmlStreamReader::Characters ? svg.text().toString() : QString();
        QVERIFY(!svg.hasError());
        QVERIFY_CONTAINS(text, "Relative L2 by block and layer");
        QVERIFY_CONTAINS(text, "<b>&\" against original");
        QCOMPARE(run(box, "inspect mixed --plots p --plot-format pdf").status, 0);
        QVERIFY(readFile(box / "p/storage.pdf").starts_with("%PDF"));
    }

    void aFolderOfGgufFilesGivesACandidateEach() {
        const Sandbox box;
        fs::copy(fixture("gguf/split"), box / "repo");
        for (const char* name : {"llama-Q4_K_M.gguf", "imatrix.gguf"})
            fs::copy(fixture("gguf") / name, box / "repo");
        fs::copy(fixture("gguf/llama"), box / "original");
        const auto computedRows = [&](const char* command) {
            std::vector<CsvRow> all = parseCsv(run(box, command).out);
            std::erase_if(all, [](const CsvRow& row) { return row.at("status") == "not-computed"; });
            return all;
        };
        const std::vector<CsvRow> rows =
            computedRows("compare original repo --imatrix repo/imatrix.gguf --only down_proj --csv -");
        QCOMPARE(rows.size(), 2U);
        QCOMPARE(rows[0].at("format_id") + " " + rows[1].at("format_id"), "llama-Q4_K_M llama");
        QCOMPARE(numberIn(rows[0], "weighted_relative_squared_error"),
                 numberIn(rows[1], "weighted_relative_squared_error"));
        QCOMPARE(computedRows("compare repo/llama-Q4_K_M.gguf repo --only ffn_down --csv -").size(), 1U);
        QVERIFY_CONTAINS(run(box, "inspect repo").err,
                         "holds several models; open one of them: llama-Q4_K_M.gguf, llama-00001-of-00003.gguf");
        QVERIFY_CONTAINS(run(box, "check repo/imatrix.gguf").err, "is an importance matrix, not a model");
    }

    void planWritesItsFileTableAndPlots() {
        const DemoBox box;
        const Outcome outcome =
            run(box, "plan original w4 --budget 6 --set down=W8G64 --out p.json --csv p.csv --plots plots");
        QVERIFY_CONTAINS(outcome.out, "--layer_config \"$(cat p.json)\"");
        QVERIFY_CONTAINS(readFile(box / "p.json"), "model.layers.5.mlp.down_proj");
        QVERIFY_CONTAINS(readFile(box / "p.csv"), "measured");
        QVERIFY(fs::exists(box / "plots/plan.png") && fs::exists(box / "plots/plan-curve.png"));
    }

    void aPlanGoesOnFromItsReportOrItsExport() {
        const DemoBox box;
        const Outcome first = run(
            box,
            "plan original --tokens 256 --budget 6 --set 'o_proj=W8G64' --out p.json --json r.json --csv first.csv");
        QVERIFY_CONTAINS(first.out, "Against the start, W4G");
        run(box, "plan original r.json --tokens 256 --csv second.csv");
        QCOMPARE(readFile(box / "second.csv"), readFile(box / "first.csv"));
        run(box, "plan original p.json --table --out again.json");
        QCOMPARE(readFile(box / "again.json"), readFile(box / "p.json"));
        QVERIFY_CONTAINS(run(box, "check p.json").err, "is a plan, not a model");
        QVERIFY_CONTAINS(run(box, "plan original p.json --quantizer llama.cpp").err, "the plan is for auto-round");
    }

    void inspectAndOverridesNeedOneModel() {
        const DemoBox box;
        QVERIFY_CONTAINS(run(box, "inspect mixed").out, "gptq-int2-g32");
        const CsvRow row = parseCsv(run(box, "inspect mixed --csv -").out).at(3);
        QCOMPARE(concat(row.at("parameter"), " ", row.at("bits_per_weight"), " ", row.at("snr_db")),
                 "model.layers.0.mlp.down_proj.weight 8.375 ");
        const std::string csv = run(box, "overrides mixed --csv -").out;
        QVERIFY(csv.starts_with(
            "layer,bits,group_size,sym,data_type,rule,stored_bits,stored_group_size\nlm_head,16,64,True,int,,16,\n"));
        QVERIFY_CONTAINS(csv, "model.layers.4.mlp.up_proj,2,32,True,int,model.layers.4.mlp.up_proj,2,32\n");
        QVERIFY_CONTAINS(run(box, "overrides mixed").out, "12 of 43 linear layers overridden");
    }

    void theDemoIsWrittenButReplacesNothing() {
        const Sandbox box;
        QCOMPARE(run(box, "demo d").status, 0);
        QVERIFY(readFile(box / "d/mixed/model.safetensors") == readFile(demo("mixed/model.safetensors")));
        QCOMPARE(run(box, "demo d").status, 0);
        writeFile(box / "d/w4/config.json", "mine");
        QCOMPARE(run(box, "demo d").status, 2);
        QCOMPARE(readFile(box / "d/w4/config.json"), "mine");
    }

    void aCutFileGivesStatus1AndTheOtherRows() {
        const DemoBox box;
        fs::resize_file(box / "w4/model.safetensors", 700'000);
        const Outcome outcome = run(box, "compare original w4 --csv out.csv");
        QCOMPARE(outcome.status, 1);
        QVERIFY_CONTAINS(outcome.err, "w4: model.safetensors: model.");
        QVERIFY_CONTAINS(outcome.err, "cut short");
        QCOMPARE(std::ranges::count(outcome.err, '\n'), 1);
        QVERIFY_CONTAINS(readFile(box / "out.csv"), ",unreadable,");
        QVERIFY_CONTAINS(readFile(box / "out.csv"), ",ok,");
    }

    void badUsageGivesStatus2_data() {
        QTest::addColumn<QString>("cause");
        const auto row = [](const char* command, const char* cause) { QTest::newRow(command) << cause; };
        row("compare original", "usage: quantloupe compare REFERENCE CANDIDATE...");
        row("compare original nowhere", "nowhere: no such file");
        row("compare original w4 --bogus", "bogus");
        row("compare original w4 --threads 0", "--threads");
        row("compare original w4 --metric snr", "snr_db");
        row("compare original w4 --only '('", "not a valid pattern");
        row("compare original w4 --only nothing", "matches no tensor");
        row("compare original w4 --label a --label b", "2 labels for 1 candidate");
        row("compare original w4 --csv absent/out.csv", "its folder does not exist");
        row("compare original w4 --csv - --json -", "two outputs");

        row("plan original --budget 1", "the least is");
        row("plan original --set q_proj=Q4_K", "is not a type of auto-round");
        row("plan original --set nothing=W4", "matches no layer");

        row("overrides w4 --exact", "does not go with");
        row("compare original w4 --csv - > /dev/full", "cannot be written");
        row("w4", "there is no display");
    }
    void badUsageGivesStatus2() {
        QFETCH(const QString, cause);
        const DemoBox box;
        const Outcome outcome = run(box, QTest::currentDataTag());
        QCOMPARE(outcome.status, 2);
        QVERIFY_CONTAINS(outcome.err, cause);
        QCOMPARE(outcome.out, "");
    }

    void helpAndVersion() {
        const Sandbox box;
        QVERIFY_CONTAINS(run(box, "--help").out, "--summary-csv FILE");
        QVERIFY_CONTAINS(run(box, "compare --help").out, "quantloupe overrides PATH");
        QVERIFY_CONTAINS(run(box, "--version").out, "quantloupe " QUANTLOUPE_VERSION);
    }
};

QTEST_GUILESS_MAIN(TestCommandLine)
#include "tst_command_line.moc"
