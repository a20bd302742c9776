// Plans in the window.

#include "app/window/recent_items.h"
#include "tests/support/window_driver.h"
#include "widgets/parts/list_view.h"

#include <QClipboard>
#include <QLabel>
#include <QLineEdit>

using namespace ql;
using namespace ql::test;

namespace {

/// Returns the first line of the summary.
QString waitForPlan(WindowDriver& user, const QString& part = "KL divergence") {
    const auto& summary = user.find<QLabel>("planSummary");
    WindowDriver::waitFor([&] { return summary.text().contains(part) && !user.window.session().bridge().activity(); },
                          "the plan");
    return summary.text().section(u'\n', 0, 0);
}

QString suggestFor(WindowDriver& user, const QString& budget) {
    user.find<QLineEdit>("budget").setText(budget);
    user.click("suggest");
    return waitForPlan(user);
}

QString openPlanOfDemo(WindowDriver& user) {
    user.open({demo("original")});
    user.waitForResults(1);
    user.clickTab("Plan");
    return waitForPlan(user);
}

} // namespace

class TestWindowPlan : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { setUpApplication(); }

    void planTheNextRun() {
        const Sandbox box;
        WindowDriver user;
        user.open({demo("original"), demo("w4")});
        user.waitForResults(2);
        user.clickTab("Plan");
        const auto& summary = user.find<QLabel>("planSummary");
        const auto& message = user.find<QLabel>("planMessage");
        const ListModel& chosen = user.find<ListView>("planLayers").rows();
        waitForPlan(user, "measured for 42 of 43 layers");
        const QString atFirst = summary.text();

        FigureView& map = user.plot("planMap");
        QTest::mouseClick(map.surface(), Qt::LeftButton, {}, {10, positionOfCell(map, 0, "mlp.down_proj", 0).y()});
        QCOMPARE(chosen.rowCount(), 6);
        QTest::mouseClick(map.surface(), Qt::LeftButton, Qt::ControlModifier,
                          positionOfCell(map, 0, "self_attn.k_proj", 1));
        QCOMPARE(chosen.rowCount(), 7);
        user.chooseFromBox("planType", "W8G64");
        user.click("setType");
        QVERIFY_CONTAINS(summary.text(), "measured for 35 of 43");
        QVERIFY_CONTAINS(summary.text(), "3 layers are in fused groups of mixed types");
        user.press(QKeySequence::Undo);
        QCOMPARE(summary.text(), atFirst);
        user.click("redo");

        auto& rule = user.find<QLineEdit>("planRule");
        QTest::keyClicks(&rule, "(up|gate");
        QTRY_VERIFY(message.text().startsWith("invalid pattern"));
        QTest::keyClicks(&rule, ")_proj");
        QTRY_COMPARE(chosen.rowCount(), 12);

        QTest::keyClicks(&user.find<QLineEdit>("budget"), "2\r");
        QVERIFY_CONTAINS(message.text(), "the least is");
        user.find<QLineEdit>("budget").setText("1 MB");
        user.click("suggest");
        QVERIFY2(summary.text().contains("(99") && !summary.text().contains("fused"), qPrintable(summary.text()));
        QVERIFY_CONTAINS(summary.text(), "Against the start, w4: ");
        QCOMPARE(chosen.rowCount(), 43);
        QCOMPARE(user.plot("planCurve").figure().panels.at(0).series.at(2).pointNames.at(0), "w4");
        user.click("exportPlan");
        QVERIFY_CONTAINS(user.saveAs(box / "layer_config.json"),
                         R"("model.layers.1.self_attn.v_proj": {"bits": 8, "group_size": 64})");
        QVERIFY_CONTAINS(QGuiApplication::clipboard()->text(), "auto-round --model");

        const QString size = summary.text().left(20);
        user.window.session().add({demo("mixed")});
        user.waitForResults(3);
        QVERIFY_CONTAINS(summary.text(), size);
        user.chooseFromBox("quantizer", "llama.cpp");
        waitForPlan(user, "KL divergence");
        QVERIFY_CONTAINS(message.text(), "vocabulary");
    }

    void anEditedPlanOutlastsTheWindowAndAnotherQuantizer() {
        const Sandbox box;
        QString edited;
        {
            WindowDriver user;
            openPlanOfDemo(user);
            edited = suggestFor(user, "6.5");
            user.chooseFromBox("quantizer", "llm-compressor");
            QVERIFY(waitForPlan(user) != edited);
        }
        WindowDriver user;
        user.window.session().openRecent(recentItems().front());
        user.waitForResults(1);
        user.clickTab("Plan");
        QCOMPARE(waitForPlan(user), edited);
        QCOMPARE(user.find<QLineEdit>("budget").text(), "6.5");
    }

    void aPlanComesBackFromAReportOrAnExport() {
        const Sandbox files;
        QString saved;
        {
            WindowDriver user;
            openPlanOfDemo(user);
            user.chooseFromBox("quantizer", "llama.cpp");
            waitForPlan(user);
            saved = suggestFor(user, "Q5_K_M");
            user.click("exportPlan");
            user.saveAs(files / "tensor_types.txt");
            user.press(QKeySequence::Save);
            QVERIFY_CONTAINS(user.saveAs(files / "report.json"), R"("budget":"Q5_K_M")");
        }
        const Sandbox anotherUser;
        WindowDriver user;
        user.window.session().open({demo("original"), files / "report.json"});
        QTRY_VERIFY(!user.state().isEmpty());
        user.clickTab("Plan");
        QCOMPARE(waitForPlan(user, saved.left(24)), saved);

        const QString edited = suggestFor(user, "7");
        user.window.session().add({files / "tensor_types.txt"});
        QCOMPARE(waitForPlan(user, saved.left(24)), saved);
        user.click("undo");
        QCOMPARE(waitForPlan(user), edited);
    }

    void theTableCanTakeThePlaceOfAMeasurement() {
        const Sandbox box;
        WindowDriver user;
        QVERIFY_CONTAINS(openPlanOfDemo(user), "estimated from 2048 tokens");
        const QString size = suggestFor(user, "6").left(24);
        user.chooseFromMenu("planBasis", "table");
        QVERIFY(waitForPlan(user, "guessed from a table").startsWith(size));
    }
};

QTEST_MAIN(TestWindowPlan)
#include "tst_window_plan.moc"
