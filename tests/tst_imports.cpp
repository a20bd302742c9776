// Files of results that other programs wrote, or that a spreadsheet or a web page saved again.

#include "engine/findings/findings.h"
#include "engine/report/export/json_report.h"
#include "engine/report/export/tables.h"
#include "engine/report/import/import.h"
#include "engine/report/joined.h"
#include "engine/report/summary.h"
#include "tests/support/helpers.h"
#include "tests/support/samples.h"

#include <QRegularExpression>
#include <QStringEncoder>

using namespace ql;
using namespace ql::test;

namespace {

Report imported(const std::string& text) {
    const Sandbox box;
    writeFile(box / "saved.txt", text);
    if (!isImportable(box / "saved.txt"))
        throw Error("it was taken for a model");
    return withFindings(importFile(box / "saved.txt"));
}

std::vector<CsvRow> rowsOf(const std::string& text) {
    return parseCsv(tensorCsv(imported(text)));
}

QString eachLine(const QString& text, const std::function<QString(const QString&)>& change) {
    QStringList lines = text.split(u'\n', Qt::SkipEmptyParts);
    std::ranges::transform(lines, lines.begin(), change);
    return lines.join(u'\n');
}

QString barred(const QString& text) {
    return eachLine(text, [](const QString& line) { return "| " + line + " |"; })
        .replace(QRegularExpression("^(.*\n)"), "\\1| --- |\n");
}

} // namespace

class TestImports : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void ourCsvComesBackAsItWasWritten() {
        for (const Report& report :
             {analyse({demo("original"), demo("w4"), demo("mixed")}),
              analyse({fixture("llama"), fixture("ct-fp8/model")}),
              check({fixture("llama"), fixture("lora/dora/merged")}, fixture("lora/dora/adapter"))}) {
            const Report again = imported(tensorCsv(report));
            QCOMPARE(qs(tensorCsv(again)), qs(tensorCsv(report)));
            QCOMPARE(qs(tensorCsv(imported(reportJson(again)))), qs(tensorCsv(report)));
        }
    }

    void aScriptsCsvShowsWhatItHoldsAndNoMore() {
        const std::vector<CsvRow> rows = rowsOf(kScriptCsv);
        QCOMPARE(numberIn(rows.at(0), "relative_l2"), 0.1);
        QCOMPARE(numberIn(rows[0], "storage_endpoint_rate"), 2.5e-05);
        QCOMPARE(qs(rows.at(1).at("snr_db")), "inf");
        for (const char* column :
             {"shape", "stored_bytes", "bits_per_weight", "abs_error_p99_sampled", "saturation_rate"})
            QCOMPARE(qs(rows[0].at(column)), "");
        QVERIFY_CLOSE(defaultMetric().of(summarize(imported(kScriptCsv), kFirstCandidate).all).value(),
                      10 * std::log10(200), 1e-12);

        const Report few = imported("parameter,snr_db\na.weight,12.5\nb.weight,3000\n");
        QVERIFY(few.isComplete() && !defaultMetric().of(summarize(few, kFirstCandidate).all));
        QCOMPARE(defaultMetric().of(few.tensors.at(0)->candidates[0]).value(), 12.5);
        QCOMPARE(defaultMetric().of(few.tensors.at(1)->candidates[0]).value(), HUGE_VAL);
    }

    void aCsvThatWasSavedAgainReadsTheSame_data() {
        QTest::addColumn<QByteArray>("bytes");
        const QString clean = kScriptCsv;
        const QString german =
            QString(clean).replace(u',', u';').replace(QRegularExpression(R"((\d)\.(\d))"), "\\1,\\2");
        QTest::newRow("semicolons and decimal commas") << german.toUtf8();
        QTest::newRow("thousands")
            << QString(german).replace("1048576", "1.048.576").replace("1250,0", "1.250").toUtf8();
        QTest::newRow("quoted") << eachLine(german, [](QString line) {
                                       return '"' + line.replace(";", R"(",")") + '"';
                                   }).toUtf8();
        QTest::newRow("BOM and CRLF") << "\xEF\xBB\xBF" + QString(clean).replace("\n", "\r\n").toUtf8();
        QTest::newRow("UTF-16 and tabs") << QByteArray(QStringEncoder(
            QStringEncoder::Utf16LE, QStringEncoder::Flag::WriteBom)(QString(clean).replace(u',', u'\t')));
        QTest::newRow("letter case") << QString(clean)
                                            .replace("True", "TRUE")
                                            .replace("parameter", "Parameter")
                                            .replace("snr_db", "SNR_DB")
                                            .replace("e-05", "E-05")
                                            .toUtf8();
        QTest::newRow("title and empty rows")
            << ("errors.csv\n\n,,\n" + QString(clean).replace("\n", "\n,,,\n\n")).toUtf8();
        QTest::newRow("reordered") << eachLine(clean, [](const QString& line) {
                                          return line.section(u',', 5) + u',' + line.section(u',', 0, 4);
                                      }).toUtf8();
        QTest::newRow("between bars") << barred(clean).toUtf8();
    }
    void aCsvThatWasSavedAgainReadsTheSame() {
        QFETCH(const QByteArray, bytes);
        QCOMPARE(qs(tensorCsv(imported(bytes.toStdString()))), qs(tensorCsv(imported(kScriptCsv))));
    }

    void aDamagedRowCostsItselfAndNamesItsLine() {
        const auto problemOf = [](const QString& text) {
            return join(problemsOf(imported(text.toStdString()), kFirstCandidate), "|");
        };
        const QString titled = QString("title\n\n") + kScriptCsv;
        QCOMPARE(qs(problemOf(QString(titled).replace("12.5", "#REF!"))),
                 "saved.txt, line 4: blocks.0.wq.weight: sum_squared_error is '#REF!', which is not a number");
        QVERIFY_CONTAINS(problemOf(titled.chopped(20)), "line 5: first.weight: it has 12 cells, and the header 14");
        QVERIFY_CONTAINS(problemOf(titled + "int4,first.weight\n"), "line 6: first.weight has a row already");
        QCOMPARE(imported(titled.chopped(20).toStdString()).tensors.at(0)->candidates[0].status, Status::Ok);
        QVERIFY_CONTAINS(errorOf([] { imported("parameter;snr_db\na;12,345\n"); }),
                         "line 2: 12,345 may be 12345 or 12.345");
    }

    void csvsOfDifferentModelsAreToldApart() {
        const auto candidate = [](const QString& text) {
            return StoredCandidate{std::make_shared<Report>(imported(text.toStdString()))};
        };
        const Report same = withFindings(
            joinedReport({candidate(kScriptCsv), candidate(QString(kScriptCsv).replace("first", "last"))}));
        QCOMPARE(same.labels(), (std::vector<std::string>{"reference", "int4", "int4-2"}));
        QVERIFY(same.tensors.size() == 3 && same.findings.empty());
        QCOMPARE(qs(codeName(withFindings(joinedReport({candidate(kScriptCsv),
                                                        candidate(QString(kScriptCsv).replace("1250.0", "999.0"))}))
                                 .findings.at(0)
                                 .code)),
                 "wrong-reference");
    }

    void anOldLogGivesTypesSizesAndCodes() {
        const std::vector<CsvRow> rows = rowsOf(kOldLog);
        QCOMPARE(rows.size(), 3U);
        QCOMPARE(qs(concat(rows[0].at("format_id"), " ", rows[0].at("shape"), " ", rows[0].at("stored_bytes"))),
                 "b-Q4_0 1024x512 294912");
        QVERIFY_CLOSE(qs(rows[0].at("code_histogram")).section(u' ', 7, 7).toDouble(), 0.141, 1e-5);
        QCOMPARE(qs(concat(rows[1].at("storage_format"), " ", rows[1].at("code_histogram"), rows[1].at("snr_db"))),
                 "Q6_K ");
        QCOMPARE(qs(codeName(imported(kOldLog).findings.at(0).code)), "already-quantized");
        QCOMPARE(imported(QString(kOldLog).replace("0.044 0.000", "0.036 0.015").toStdString()).findings.size(), 0U);
        QCOMPARE(imported(concat(kOldLog, kNewLog)).labels(), (std::vector<std::string>{"b-Q4_0", "b-Q4_K_M"}));
    }

    void aCurrentLogMayBeInterruptedOrCut() {
        const Report report = imported(kNewLog);
        QCOMPARE(qs(report.tensors.at(0)->candidates[0].storage->format), "Q5_0");
        QCOMPARE(qs(report.tensors.at(1)->candidates[0].storage->format), "Q4_K");
        QCOMPARE(qs(join(problemsOf(report, kFirstCandidate), "|")),
                 "saved.txt, line 8: blk.0.ffn_up.weight: the line is damaged or cut short|"
                 "the log has only 3 of its 4 tensors, and the totals are of those");
        QCOMPARE(qs(codeName(report.findings.at(1).code)), "type-fallback");
    }

    void aConvertersLogGivesShapesAndTypes() {
        for (const char* line : {"INFO:hf-to-gguf:blk.0.ffn_up.weight,     torch.bfloat16 --> F16, shape = {64, 96}",
                                 "m.up_proj.weight -> blk.0.ffn_up.weight | BF16 | [96, 64]\n"
                                 "[1/1] Writing tensor blk.0.ffn_up.weight | size  96 x  64  | type F16  | T+   0"}) {
            const CsvRow row = rowsOf(line).at(0);
            QCOMPARE(qs(concat(row.at("parameter"), " ", row.at("shape"), " ", row.at("storage_format"))),
                     "blk.0.ffn_up.weight 96x64 f16");
        }
    }

    void aMergeReportGivesEachModule() {
        for (const QString& text :
             {QString(kMerge), barred(kMerge), "report.json\n" + QString(kMerge) + "\nCopy link"}) {
            const CsvRow row = rowsOf(text.toStdString()).at(0);
            QCOMPARE(qs(concat(row.at("lora_rank"), " ", row.at("lora_scale"), " ", row.at("delta_mean_abs"), " ",
                               row.at("delta_retained"))),
                     "8 2 3.1e-05 ");
        }
        const Report report = imported(kMerge);
        QVERIFY_CONTAINS(report.findings.at(0).message(), "line 6: layers.1.up");
        QVERIFY_CONTAINS(report.findings.at(1).message(), "Only 2 of the adapter's 3 modules");
        QVERIFY(!contains(reportJson(report), "somebody"));
    }

    void aManifestWithoutItsBlobGivesWhatTheModelsHeadersDo() {
        const std::vector<CsvRow> rows =
            rowsOf("manifest.json\n" + readFile(fixture("trellis-single/model/manifest.json")));
        const std::vector<CsvRow> whole = parseCsv(tensorCsv(pairPaths({fixture("trellis-single/model")})->outline()));
        QCOMPARE(rows.size(), whole.size());
        for (size_t i = 0; i < rows.size(); ++i) {
            for (const char* column : {"parameter", "shape", "storage_format", "stored_bytes"})
                QCOMPARE(qs(rows[i].at(column)), qs(whole[i].at(column)));
        }
    }

    void aConfigOpensBetweenBars() {
        const std::string config = readFile(demo("mixed/quantization_config.json"));
        QVERIFY(imported(barred(qs(config)).toStdString()).candidates[0].overrides->rules ==
                imported(config).candidates[0].overrides->rules);
    }

    void anyOtherFileIsToldWhatOpens() {
        for (const char* text : {"", "Dear diary", "a,b\n1,2\n", R"({"name": "package"})", "[1, 2]"})
            QVERIFY_CONTAINS(errorOf([&] { imported(text); }), "convert and quantize logs, LoRA merge reports");
    }
};

QTEST_GUILESS_MAIN(TestImports)
#include "tst_imports.moc"
