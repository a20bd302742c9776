// What may happen to files and to the program while it runs, and what names may hold.

#include "engine/report/export/tables.h"
#include "tests/support/program.h"

#include <QXmlStreamReader>

#include <fstream>
#include <thread>

using namespace ql;
using namespace ql::test;

namespace {

constexpr auto kCompare = "compare original w4 mixed --csv -";

size_t filesIn(const fs::path& folder) {
    return static_cast<size_t>(std::distance(fs::directory_iterator(folder), {}));
}

/// Files that were written a moment ago are not cached.
class SettledBox : public DemoBox {
public:
    SettledBox() { QTest::qSleep(50); }
};

QString textOfSvg(const fs::path& path) {
    QString text;
    QXmlStreamReader svg(QByteArray::fromStdString(readFile(path)));
    while (!svg.atEnd()) {
        if (svg.readNext() == QXmlStreamReader::StartElement && svg.name() == u"script")
            return "a script";
        text += svg.isCharacters() ? svg.text().toString() : QString();
    }
    return svg.hasError() ? svg.errorString() : text;
}

} // namespace

class TestFaults : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFileThatIsTouchedMidRunGivesNoWrongNumber_data() {
        QTest::addColumn<QString>("cause");
        QTest::newRow("shrinks") << "the file became shorter";
        QTest::newRow("changes") << "the file changed";
        QTest::newRow("vanishes") << "it was removed";
    }
    void aFileThatIsTouchedMidRunGivesNoWrongNumber() {
        QFETCH(const QString, cause);
        const std::string_view fault = QTest::currentDataTag();
        const Sandbox box;
        const std::vector<fs::path> pair = makeSparsePair(box / "", 400, {1024, 1024});
        const fs::path file = pair[1] / "model.safetensors";
        RunRequest request = requestFor(pair);
        request.options.threads = 1;
        Run analysis(request);
        {
            const std::jthread runner([&] { analysis.execute(); });
            while (analysis.progress().doneTensors == 0)
                std::this_thread::yield();
            if (fault == "shrinks")
                fs::resize_file(file, 1'000'000);
            else if (fault == "changes")
                std::fstream(file).seekp(-1'000'000, std::ios::end) << std::string(1'000'000, '1');
            else
                fs::remove(file);
        }
        const Report report = analysis.snapshot();
        QCOMPARE(report.tensors.front()->candidates[0].status, Status::Ok);
        QVERIFY_CONTAINS(report.tensors.back()->candidates[0].message(), "model.safetensors: layers.399.proj.");
        QVERIFY_CONTAINS(report.tensors.back()->candidates[0].message(), cause);
        for (const RecordPtr& record : report.tensors) {
            const Entry& entry = record->candidates[0];
            QVERIFY(entry.sums ? entry.sums->count == 1024 * 1024 && entry.sums->squaredError == 0
                               : entry.status == Status::Unreadable);
        }
    }

    void aChangeOfPermissionsMidRunIsNoDamage() {
        const DemoBox box;
        Run analysis(requestFor({box / "original", box / "w4"}));
        QTest::qSleep(20);
        fs::permissions(box / "w4/model.safetensors", fs::perms::owner_read);
        analysis.execute();
        QVERIFY(tensorCsv(analysis.snapshot()) == tensorCsv(analyse({demo("original"), demo("w4")})));
    }

    void standardOutputByItsPathIsAppendedTo() {
        const DemoBox box;
        writeFile(box / "log", "earlier\n");
        QCOMPARE(run(box, "compare original w4 --summary-csv /dev/stdout >> log").status, 0);
        QCOMPARE(qs(readFile(box / "log")), qs("earlier\n" + run(box, "compare original w4 --summary-csv -").out));
    }

    void aLayerIsNotScoredFoldedWhenItsNormIsGone() {
        const Sandbox box;
        const std::vector<float> weights = randomWeights({32, 32}, 1);
        for (const char* model : {"r", "c", "d"}) {
            ModelFile()
                .addF32("model.layers.0.post_attention_layernorm.weight", {32}, std::vector(32, 1.0F))
                .save(box / model, "model-1-of-2.safetensors");
            ModelFile()
                .addF32("model.layers.0.mlp.up_proj.weight", {32, 32}, weights)
                .save(box / model, "model-2-of-2.safetensors");
        }
        Run analysis(requestFor({box / "r", box / "c", box / "d"}));
        fs::remove(box / "c/model-1-of-2.safetensors");

        analysis.execute();
        const RecordPtr layer = analysis.record(TensorId{0});
        QVERIFY_CONTAINS(layer->candidates[0].message(), "the file is missing");
        QCOMPARE(layer->candidates[0].problems.at(0).file, "model-1-of-2.safetensors");
        QVERIFY(!layer->candidates[0].sums && layer->candidates[1].sums);
    }

    void aFullDiskLeavesTheEarlierFile_data() {
        QTest::addColumn<QString>("option");
        QTest::newRow("larger than a buffer") << "--csv";
        QTest::newRow("smaller") << "--summary-csv";
    }
    void aFullDiskLeavesTheEarlierFile() {
        QFETCH(const QString, option);
        const SettledBox box;
        writeFile(box / "out/t.csv", "earlier");
        const Outcome outcome = run(box, "compare original w4 " + option + " out/t.csv", "trap '' XFSZ; ulimit -f 1;");
        QCOMPARE(outcome.status, 2);
        QVERIFY_CONTAINS(outcome.err, "t.csv: cannot be written");
        QVERIFY_CONTAINS(outcome.err, "File too large");
        QCOMPARE(readFile(box / "out/t.csv"), "earlier");
        QCOMPARE(filesIn(box / "out") + filesIn(box / "cache/quantloupe/reports"), 1U);
    }

    void aKillDuringASaveLeavesTheEarlierFile() {
        const DemoBox box;
        writeFile(box / "out/r.json", "earlier");
        // The signal comes in the middle of the write.
        Program program(box, "compare original w4 --no-cache --json out/r.json",
                        "ulimit -c 0; ulimit -f 100; exec env --default-signal=XFSZ");
        program.finish();
        QCOMPARE(program.exitStatus(), QProcess::CrashExit);
        QCOMPARE(readFile(box / "out/r.json"), "earlier");
    }

    void ctrlCSaysSoAndLeavesTheEarlierFile() {
        const Sandbox box;
        makeSparsePair(box / "", 2000, {4096, 4096});
        writeFile(box / "out/t.csv", "earlier");
        Program program(box, "compare original packed --csv out/t.csv --plots started",
                        "exec env --default-signal=INT");
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(box / "started"), 60'000);
        QProcess::execute("sh", {"-c", QStringLiteral("kill -INT %1").arg(program.processId())});
        QVERIFY_CONTAINS(program.finish().err, "quantloupe: interrupted");
        QCOMPARE(program.exitStatus(), QProcess::CrashExit);
        QCOMPARE(readFile(box / "out/t.csv"), "earlier");
        QCOMPARE(filesIn(box / "out"), 1U);
    }

    void aCacheThatCannotBeWrittenIsDoneWithout() {
        const SettledBox box;
        // Permissions do not stop root, but this does.
        writeFile(box / "cache/quantloupe/reports", "a file, where the folder should be");
        const Outcome outcome = run(box, kCompare);
        QCOMPARE(concat(outcome.status, outcome.err), "0");
        QVERIFY(outcome.out == tensorCsv(analyse({box / "original", box / "w4", box / "mixed"})));
    }

    void aDamagedCacheIsNotBelieved() {
        const SettledBox box;
        const std::string fresh = run(box, kCompare).out;
        const fs::path cached = *fs::directory_iterator(box / "cache/quantloupe/reports");
        const std::string sound = readFile(cached);
        for (const std::string& damaged :
             {qs(sound).replace(R"("sum_squared_error":)", R"("sum_squared_error":-)").toStdString(),
              sound.substr(0, 5000)}) {
            writeFile(cached, damaged);
            QVERIFY(run(box, kCompare).out == fresh);
            QVERIFY(readFile(cached) == sound);
        }
    }

    void instancesShareTheCacheAndAnOutput() {
        const SettledBox box;
        std::deque<Program> programs;
        for (int i = 0; i < 4; ++i)
            programs.emplace_back(box, "compare original w4 mixed --csv t.csv");
        for (Program& program : programs) {
            const Outcome outcome = program.finish();
            QCOMPARE(concat(outcome.status, outcome.err), "0");
        }
        QVERIFY(readFile(box / "t.csv") == run(box, QString(kCompare) + " --no-cache").out);
        QCOMPARE(filesIn(box / "cache/quantloupe/reports"), 1U);
    }

    void noOutputReplacesAFileOfAModel() {
        const DemoBox box;
        writeFile(box / "w4/tokenizer.json", "{}");
        fs::create_directory(box / "plots");
        fs::create_symlink("../w4/model.safetensors", box / "plots/overview.png");
        fs::create_hard_link(box / "w4/model.safetensors", box / "hard.csv");
        for (const char* command :
             {"compare original w4 --csv w4/../w4/model.safetensors", "compare original w4 --json w4/tokenizer.json",
              "compare original w4 --plots plots", "inspect w4 --csv hard.csv", "overrides w4 --csv w4/config.json",
              "check w4 --json w4/quantization_config.json", "plan original --out original/config.json"}) {
            const Outcome outcome = run(box, command);
            QCOMPARE(outcome.status, 2);
            QVERIFY_CONTAINS(outcome.err, "is one of the model's own files");
        }
        QCOMPARE(run(box, "compare original w4 --csv w4/errors.csv").status, 0);
    }

    void namesAndMetadataStayText() {
        const Sandbox box;
        const std::string kind = "=1+1|<script>/../x\x1b]0;t\a\x9b\xc2\x9b\xe2\x80\xae";
        for (const auto& [file, value] : {std::pair{"r.gguf", 1.0F}, {"c.gguf", 0.0F}})
            GgufFile()
                .addText("general.architecture", kind)
                .addF32(kind, {8, 8}, std::vector(64, value))
                .addF32(concat("blk.0.", kind), {8, 8}, std::vector(64, value))
                .save(box / file);
        const Outcome outcome = run(
            box, "compare r.gguf c.gguf --csv t.csv --markdown q.md --plots p --plot-format svg --label '+\x1b[2J<i>'");
        QCOMPARE(outcome.status, 0);
        for (const std::string& text :
             {outcome.out, outcome.err, readFile(box / "t.csv"), readFile(box / "q.md"),
              run(box, "inspect c.gguf --json -").out, run(box, "check c.gguf --reference r.gguf").out})
            QVERIFY2(qs(text).toStdString() == text &&
                         !qs(text).contains(QRegularExpression(R"([\x00-\x09\x0b-\x1f\x7f-\x9f\x{202e}])")),
                     text.c_str());
        const CsvRow row = parseCsv(readFile(box / "t.csv")).at(0);
        QVERIFY(row.at("parameter").starts_with("'=1+1") && row.at("kind").starts_with("'=") &&
                row.at("format_id").starts_with("'+"));
        QVERIFY(!contains(readFile(box / "q.md"), "<script>") && !contains(readFile(box / "q.md"), "<i>"));
        QVERIFY_CONTAINS(textOfSvg(box / "p/overview.svg"), "+?[2J<i> against r");
        QVERIFY_CONTAINS(textOfSvg(box / "p/worst-tensor.svg"), "=1+1|<script>/../x?]0;t?");
        for (const auto& entry : fs::directory_iterator(box / "p"))
            QVERIFY(asQString(entry.path().filename()).contains(QRegularExpression("^[a-z-]+\\.svg$")));
    }

    void anExportedCommandHoldsPathsAsWords() {
        const DemoBox box;
        const std::string folder = "it's $(touch run) `touch run`; \"a\" *";
        fs::rename(box / "original", box / folder);
        qputenv("FOLDER", folder.c_str());
        const QString command = qs(run(box, R"(plan "$FOLDER" --out "$FOLDER.json")").out).trimmed().section(u'\n', -1);
        QProcess shell;
        shell.setWorkingDirectory(asQString(box / ""));
        shell.start("sh", {"-c", QString(command).replace("auto-round ", "printf '[%s]' ")});
        QVERIFY(shell.waitForFinished());
        QVERIFY_CONTAINS(shell.readAll().toStdString(),
                         concat("[--model][", fs::canonical(box / folder).string(), "][--bits][4]"));
        QVERIFY(!fs::exists(box / "run"));
    }

    void neitherScriptsNorLocalesChangeTheOutput() {
        const DemoBox box;
        fs::rename(box / "original", box / "原始 模型");
        fs::rename(box / "w4", box / "квант 4 ü");
        QCOMPARE(QProcess::execute("localedef", {"-i", "de_DE", "-f", "UTF-8", asQString(box / "de_DE.UTF-8")}), 0);
        const auto outputs = [&](const QString& locale) {
            const Outcome outcome = run(box,
                                        "compare '原始 模型' 'квант 4 ü' --no-cache --csv 'é 1.csv' --json 'é 2' "
                                        "--markdown 'é 3' --plots 'é 4' --plot-format svg",
                                        "LOCPATH=\"$PWD\" LC_ALL=" + locale);
            std::string all =
                concat(outcome.status, outcome.err, outcome.out,
                       run(box, "inspect 'é 2' --summary-csv -", "LOCPATH=\"$PWD\" LC_ALL=" + locale).out);
            for (const char* name : {"é 1.csv", "é 2", "é 3", "é 4/overview.svg", "é 4/depth.svg"})
                all += readFile(box / name);
            fs::remove_all(box / "é 4");
            return all;
        };
        const std::string plain = outputs("C");
        QVERIFY(plain.starts_with("0Compared with 原始 模型"));
        QVERIFY_CONTAINS(plain, "квант 4 ü,lm_head.weight,");
        QVERIFY(outputs("de_DE.UTF-8") == plain);
    }
};

QTEST_GUILESS_MAIN(TestFaults)
#include "tst_faults.moc"
