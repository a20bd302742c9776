// What was not tested is never called sound, and what is read is what a loader would read.

#include "engine/findings/findings.h"
#include "engine/report/coverage.h"
#include "engine/report/finding_text.h"
#include "tests/support/edited.h"
#include "tests/support/program.h"
#include "tests/support/toy.h"

using namespace ql;
using namespace ql::test;

namespace {

QString quoted(const fs::path& path) {
    return " '" + asQString(path) + "'";
}

std::map<std::string, int> statusesIn(const std::string& csv) {
    std::map<std::string, int> counts;
    for (const CsvRow& row : parseCsv(csv))
        ++counts[row.at("status")];
    return counts;
}

} // namespace

class TestCoverage : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void undecodedLayersGiveStatus3() {
        const Sandbox box;
        ModelFile()
            .addZeros("model.layers.0.mlp.up_proj.codes", {8, 8, 1}, "I16", 2)
            .addZeros("model.layers.0.mlp.up_proj.codebooks", {1, 16, 1, 8}, "F16", 2)
            .addZeros("model.layers.0.mlp.up_proj.scales", {8, 1, 1, 1}, "F16", 2)
            .save(box / "m");
        writeFile(box / "m/config.json", R"({"quantization_config":{"quant_method":"aqlm"}})");
        const Outcome outcome = run(box, "check m");
        QCOMPARE(outcome.status, 3);
        QVERIFY_CONTAINS(outcome.out, "Not tested: 1 tensor whose format is not decoded");
        QVERIFY(!contains(outcome.out, "No findings"));
    }

    void aMissingBlockOrEmbeddingIsAnError() {
        for (const char* dropped : {"model.layers.3.", "model.embed_tokens."}) {
            const DemoBox box;
            Edited edited(box / "w4/model.safetensors");
            for (const auto& [name, entry] :
                 Edited(box / "w4/model.safetensors").header.get<std::map<std::string, nlohmann::json>>()) {
                if (name.starts_with(dropped))
                    edited.header.erase(name);
            }
            edited.save(box / "w4/model.safetensors");
            for (const char* command : {"check w4 --reference original", "check w4"}) {
                const Outcome outcome = run(box, command);
                QVERIFY_CONTAINS(outcome.out, "error: missing-tensor");
                QCOMPARE(outcome.status, 1);
            }
        }
    }

    void aPartialRunSaysSoInEveryOutput_data() {
        QTest::addColumn<QString>("option");
        QTest::addColumn<QString>("words");
        QTest::newRow("only") << "--only up_proj" << "6 of 57 tensors: those that match up";
        QTest::newRow("part") << "--part 1/2" << "of 57 tensors: part 1 of 2";
    }
    void aPartialRunSaysSoInEveryOutput() {
        QFETCH(const QString, option);
        QFETCH(const QString, words);
        const DemoBox box;
        const Outcome outcome = run(box, "compare original w4 " + option + " --json r.json");
        QCOMPARE(outcome.status, 0);
        QVERIFY_CONTAINS(outcome.out, words);
        run(box, "inspect r.json --csv t.csv --summary-csv s.csv --markdown m.md --plots plots --plot-format svg");
        QVERIFY_CONTAINS(readFile(box / "m.md"), words);
        for (const auto& plot : fs::directory_iterator(box / "plots"))
            QVERIFY_CONTAINS(readFile(plot), words);
        const std::map<std::string, int> statuses = statusesIn(readFile(box / "t.csv"));
        QCOMPARE(statuses.at("ok") + statuses.at("not-computed"), 57);
        QCOMPARE(numberIn(parseCsv(readFile(box / "s.csv")).at(0), "not_computed"), statuses.at("not-computed"));
        for (const char* saved : {"check r.json", "check t.csv"}) {
            const Outcome checked = run(box, saved);
            QCOMPARE(checked.status, 3);
            QVERIFY(!contains(checked.out, "No findings"));
        }
    }

    void aCancelledRunHasNoVerdict() {
        Run analysis(requestFor({demo("original"), demo("w4")}));
        std::stop_source stop;
        stop.request_stop();
        analysis.execute(stop.get_token());
        const Report report = withFindings(analysis.snapshot());
        QVERIFY_CONTAINS(describeCoverage(report), "Covers 0 of 57 tensors");
        QVERIFY_CONTAINS(countFindings(report), "No verdict");
    }

    void compareFailsIfNothingPairs() {
        const DemoBox box;
        ModelFile().addF32("other.weight", {2}, std::vector(2, 1.0F)).save(box / "other");
        const Outcome outcome = run(box, "compare original other");
        QCOMPARE(outcome.status, 1);
        QVERIFY_CONTAINS(outcome.out, "None of its tensors matches");
    }

    void theSingleFileComesBeforeOldShards() {
        const Sandbox box;
        Toy stale;
        stale.multiply(kUp, [](int64_t, int64_t) { return 0.0F; });
        Toy().save(box / "m");
        fs::copy(stale.save(box / "stale") / "model.safetensors", box / "m/model-00001-of-00001.safetensors");
        writeFile(box / "m/model.safetensors.index.json",
                  concat(R"({"weight_map":{")", kUp, R"(.weight":"model-00001-of-00001.safetensors"}})"));
        QCOMPARE(listOf(check({box / "m"})), "stored-twice");
        QVERIFY_CONTAINS(listOf(check({box / "m/model.safetensors.index.json"})), "zero-tensor");
    }

    void aFileThatIsNamedIsNeverItsNeighbour() {
        const Sandbox box;
        GgufFile()
            .addText("general.architecture", "made-up")
            .addF32("output_norm.weight", {2}, std::vector(2, 1.0F))
            .save(box / "m.gguf");
        QCOMPARE(run(box, "check m.gguf").status, 0);
        for (const char* name : {"layer_config.json", "notes.txt"}) {
            writeFile(box / name, R"({"model.layers.0.mlp.up_proj": {"bits": 8}})");
            const Outcome outcome = run(box, QString("check ") + name);
            QCOMPARE(outcome.status, 2);
            QVERIFY_CONTAINS(outcome.err, name);
        }
    }

    void reportsOfFormat1GiveTheirCsvAndSayWhatTheyLack() {
        const Sandbox box;
        const fs::path folder = fixture("reports/troubled");
        // Two columns have been added since, which it has no data for.
        const QString expected = qs(readFile(folder / "expected.csv"))
                                     .replace("\n", ",,\n")
                                     .replace("retained,,", "retained,output_snr_db,harm");
        QCOMPARE(qs(run(box, "inspect --csv -" + quoted(folder / "format-1.json")).out), expected);
        QCOMPARE(qs(run(box, "merge --csv -" + quoted(folder / "format-1-part-1.json") +
                                 quoted(folder / "format-1-part-2.json"))
                        .out),
                 expected);
        run(box, "inspect --json again.json" + quoted(folder / "format-1.json"));
        QCOMPARE(qs(run(box, "inspect --csv - again.json").out), expected);
        QVERIFY_CONTAINS(run(box, "check" + quoted(folder / "format-1-only.json")).out, "Covers only 2 tensors");
    }
};

QTEST_GUILESS_MAIN(TestCoverage)
#include "tst_coverage.moc"
