// Output error in the window.

#include "engine/report/export/tables.h"
#include "tests/support/program.h"
#include "tests/support/window_driver.h"
#include "widgets/parts/list_view.h"

#include <QLabel>
#include <QToolButton>

using namespace ql;
using namespace ql::test;

namespace {

using Phase = ScoringBackend::Phase;

Phase phaseOf(WindowDriver& user) {
    return user.state().backend().scoring().phase();
}

void waitForPhase(WindowDriver& user, Phase phase) {
    WindowDriver::waitFor([&] { return phaseOf(user) == phase; }, "the phase of scoring");
    user.settle();
}

} // namespace

class TestWindowOutput : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { setUpApplication(); }

    void aQuickMeasurementStartsByItselfAndCompareLeadsWithIt() {
        const DemoBox box;
        WindowDriver user;
        user.open({box / "original", box / "w4", box / "mixed"});
        user.clickTab("Compare");
        waitForPhase(user, Phase::Done);
        QVERIFY_CONTAINS(user.find<QLabel>("compareView/answer").text(), "is closer to the original than");
        QVERIFY_CONTAINS(user.find<QLabel>("compareView/answerReason").text(), "exceeds its uncertainty");
        QVERIFY(user.find("drift").isVisible() && !user.find("compareView/measureOutput").isVisible());
        QCOMPARE(user.plot("drift").figure().panels.at(0).series.size(), 4U); // each has its control
        QCOMPARE(user.find<ListView>("changedTokens").rows().rowCount(), 20);
        QCOMPARE(summaryCsv(user.state().report()),
                 run(box, "compare original w4 mixed --output-error --no-cache --summary-csv -").out);

        user.chooseFromMenu("compareView/scoringText", "512");
        waitForPhase(user, Phase::Done);
        QVERIFY_CONTAINS(user.find<QLabel>("outputCoverage").text(), "Measured on 512 tokens");
    }

    void harmIsMeasuredOnRequestAndThenShownFirst() {
        const DemoBox box;
        WindowDriver user;
        user.open({box / "original", box / "w4"});
        waitForPhase(user, Phase::Done);
        QVERIFY(!user.state().report().hasHarm());
        user.clickTab("Overview");
        const auto& button = user.find<QToolButton>("measureHarm");
        QTRY_VERIFY(button.isVisible());
        user.click("measureHarm");
        user.press(Qt::Key_Escape);
        QTest::qWait(1);
        QTRY_VERIFY(button.isVisible() && button.text().startsWith("Measure harm"));
        user.click("measureHarm");
        QTRY_VERIFY_WITH_TIMEOUT(user.find<QLabel>("harm").text().contains("cause half of the divergence"), 60'000);
        QCOMPARE(qs(user.state().metric().id), "harm");
        QCOMPARE(tensorCsv(user.state().report()), run(box, "compare original w4 --harm --no-cache --csv -").out);

        user.clickRow(user.find<ListView>("worst"), 0);
        user.chooseFromBox("mapQuantity", "Harm");
        QTRY_VERIFY(!user.plot("map").figure().panels.at(0).maps.empty());
        QCOMPARE(qs(user.plot("map").figure().title), "Harm map");

        user.clickTab("Compare");
        user.chooseFromMenu("compareView/scoringText", "512");
        waitForPhase(user, Phase::Done);
        QVERIFY(!user.state().report().hasHarm());
        QCOMPARE(qs(user.state().metric().id), "snr_db");
    }

    void aTextThatIsRefusedLeavesNoOlderAnswer() {
        const DemoBox box;
        writeFile(box / "short.txt", "Too short.");
        WindowDriver user;
        user.open({box / "original", box / "w4"});
        user.clickTab("Compare");
        waitForPhase(user, Phase::Done);
        QVERIFY_CONTAINS(user.find<QLabel>("compareView/answer").text(), "w4 has a KL divergence of");
        user.chooseFromMenu("compareView/scoringText", "A text file");
        user.answerDialog(box / "short.txt");
        waitForPhase(user, Phase::Refused);
        QVERIFY_CONTAINS(user.find<QLabel>("compareView/answerReason").text(), "short.txt: it has 10 tokens");
        QVERIFY(!user.state().report().hasOutputError());
    }

    void aLongMeasurementWaitsForItsButtonAndCanBeCancelled() {
        const Sandbox box;
        const LlamaShape large{.blocks = 200, .width = 8192, .keyWidth = 1024, .mlpWidth = 28672, .vocabulary = 256};
        WindowDriver user;
        user.window.session().open({makeSparseLlama(box / "a", large), makeSparseLlama(box / "b", large)});
        QTRY_VERIFY(!user.state().isEmpty());
        user.press(Qt::Key_Escape);
        user.clickTab("Compare");
        waitForPhase(user, Phase::Offered);
        QVERIFY_CONTAINS(user.find<QToolButton>("compareView/measureOutput").text(), "Measure output error (about ");
        user.click("compareView/measureOutput");
        QTRY_VERIFY(user.find<QLabel>("runStatus").text().startsWith("Running the models"));
        QTRY_COMPARE(user.find<QToolButton>("compareView/measureOutput").text(), "Cancel");
        user.click("compareView/measureOutput");
        waitForPhase(user, Phase::Offered);
        QVERIFY(!user.state().report().hasOutputError());

        user.click("compareView/measureOutput");
        QCOMPARE(phaseOf(user), Phase::Running);
        user.window.session().close();
        QCOMPARE(phaseOf(user), Phase::Unavailable);
    }

    void aSavedReportKeepsItsAnswer() {
        const DemoBox box;
        QCOMPARE(run(box, "compare original w4 mixed --output-error --json r.json").status, 0);
        WindowDriver user;
        user.window.session().open({box / "r.json"});
        user.waitForResults(3);
        user.clickTab("Compare");
        QVERIFY_CONTAINS(user.find<QLabel>("compareView/answer").text(), "is closer to the original than");
        QVERIFY(user.find("compareView/scoringText").isHidden());
    }
};

QTEST_MAIN(TestWindowOutput)
#include "tst_window_output.moc"
