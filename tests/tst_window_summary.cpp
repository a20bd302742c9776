// The publisher's way through the window: from a folder to a chosen file and a model card.

#include "tests/support/ladder.h"
#include "tests/support/program.h"
#include "tests/support/samples.h"
#include "tests/support/uploads.h"
#include "tests/support/window_driver.h"
#include "widgets/parts/list_view.h"

#include <QFileDialog>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSettings>
#include <QTest>
#include <QTextBrowser>
#include <QTreeWidget>

using namespace ql;
using namespace ql::test;

namespace {

/// Counts what a user would: each press of a mouse button in the window or its dialogs.
class ClickCounter : public QObject {
public:
    ClickCounter() { qApp->installEventFilter(this); }
    int clicks = 0;

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        // A press that a widget ignores comes again for its parent.
        if (event->type() == QEvent::MouseButtonPress && !std::exchange(m_isDown, true))
            ++clicks;
        m_isDown &= event->type() != QEvent::MouseButtonRelease;
        return false;
    }

private:
    bool m_isDown = false;
};

int columnTitled(const ListView& list, const QString& title) {
    int column = 0;
    while (column < list.rows().columnCount() &&
           list.rows().headerData(column, Qt::Horizontal, Qt::DisplayRole) != title)
        ++column;
    return column;
}

QStringList columnTexts(const ListView& list, const QString& title) {
    QStringList texts;
    for (int row = 0; row < list.rows().rowCount(); ++row)
        texts << list.rows().index(row, columnTitled(list, title)).data().toString();
    return texts;
}

void waitForOutputError(WindowDriver& user) {
    WindowDriver::waitFor([&] { return user.state().backend().scoring().phase() == ScoringBackend::Phase::Done; },
                          "output error");
    user.settle();
}

QString firstConclusion(WindowDriver& user) {
    const QList<QLabel*> all = user.find("conclusions").findChildren<QLabel*>("conclusion");
    const auto shown = std::ranges::find_if(all, &QWidget::isVisible);
    return shown == all.end() ? QString() : (*shown)->text();
}

} // namespace

class TestWindowSummary : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;
    fs::path inBox(const fs::path& name) { return *m_box / name; }

private Q_SLOTS:
    void init() {
        m_box = std::make_unique<Sandbox>();
        setUpApplication();
    }

    void fromTheStartPageToAChosenFileAndItsCardInUnderTenClicks() {
        const fs::path original = writeLadder(inBox("ladder"));
        fs::copy(fixture("gpt2"), inBox("ladder/stray-gpt2"));
        QSettings().setValue("folders/models", asQString(inBox("ladder")));
        QSettings().setValue("folders/exports", asQString(inBox("")));
        WindowDriver user;
        const ClickCounter counter;

        user.click("open");
        user.click("openThisFolder");
        QTRY_VERIFY(user.find("folderModels").isVisible());
        QCOMPARE(user.find<QTreeWidget>("folderModels").topLevelItemCount(), 2);
        user.clickButtonWithText("Open 13 files");
        user.waitForResults(1 + kFilesOfLadder);
        QCOMPARE(user.window.windowTitle(), "12 quantizations against Tiny-Llama-Instruct-BF16");
        waitForOutputError(user);

        const Panel ladder = user.plot("ladder").figure().panels.at(0);
        size_t points = 0;
        for (const Series& series : ladder.series) {
            QCOMPARE(series.pointNames.size(), series.candidates.size());
            points +=
                static_cast<size_t>(std::ranges::count_if(series.yErrors, [](double error) { return error > 0; }));
        }
        QCOMPARE(points, kFilesOfLadder);

        // The best of the six smallest, by the table's own figures.
        auto& files = user.find<ListView>("files");
        const QStringList divergences = columnTexts(files, "KL divergence").first(6);
        const auto valueOf = [](const QString& text) { return text.section(u' ', 0, 0).toDouble(); };
        const auto bestRow = static_cast<int>(std::ranges::min_element(divergences, {}, valueOf) - divergences.begin());
        const QString best = columnTexts(files, "File").at(bestRow);
        const QString sixth = columnTexts(files, "File").at(5);
        const std::vector<ModelInfo>& models = user.state().report().candidates;
        const uint64_t budget =
            std::ranges::find(models, concat(kLadderPrefix, sixth.toStdString()), &ModelInfo::label)->size();
        user.click("memoryBudget");
        QTest::keyClicks(&user.find("memoryBudget"), QStringLiteral("%1 B").arg(budget));
        user.settle();
        QVERIFY_CONTAINS(user.find<QLabel>("summaryView/answer").text(), best + " is the best file that fits");
        user.clickRow(files, bestRow, columnTitled(files, "A"));
        QCOMPARE(user.find<QLineEdit>("slotA/label").text(), qs(kLadderPrefix) + best);

        user.click("modelCard");
        user.clickButtonWithText("Save");
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(inBox("quantization.md")), 60'000);
        QVERIFY2(counter.clicks < 10, qPrintable(QString::number(counter.clicks)));

        fs::remove_all(inBox("ladder/stray-gpt2"));
        fs::create_directory(inBox("cli"));
        const Outcome outcome =
            run(*m_box, "compare " + asQString(original) +
                            " ladder --output-error --markdown cli/quantization.md --plots cli/quantization-plots");
        QCOMPARE(outcome.status, 0);
        const std::string card = readFile(inBox("quantization.md"));
        QCOMPARE(card, readFile(inBox("cli/quantization.md")));
        for (const char* plot : {"ladder.png", "overview.png", "storage.png", "drift.png", "depth.png"}) {
            QVERIFY_CONTAINS(card, concat("(quantization-plots/", plot, ")"));
            QCOMPARE(QImage(asQString(inBox("quantization-plots") / plot)),
                     QImage(asQString(inBox("cli/quantization-plots") / plot)));
            QCOMPARE(QImage(asQString(inBox("quantization-plots") / plot)).width(), 2 * 800);
        }
        QVERIFY(!card.contains("scatter.png")); // it is of two files only
    }

    void aClickOnTheTableOrThePlotFillsASlot() {
        WindowDriver user;
        user.click("openDemo");
        user.waitForResults(4);
        waitForOutputError(user);
        QVERIFY_CONTAINS(user.notices(), "The demo is a tiny Llama");
        QCOMPARE(user.find<QLabel>("summaryView/answer").text(), "w4 is the one to take.");
        auto& files = user.find<ListView>("files");
        files.sortByColumn(columnTitled(files, "KL divergence"), Qt::DescendingOrder);
        QCOMPARE(columnTexts(files, "Remark"), (QStringList{"Damaged weights", "Beaten by w4", ""}));
        user.clickRow(files, 0, columnTitled(files, "B"));
        QCOMPARE(user.find<QLineEdit>("slotB/label").text(), "damaged");

        FigureView& plot = user.plot("ladder");
        const Series beaten =
            *std::ranges::find(plot.figure().panels.at(0).series, Ink::Neutral, [](const Series& series) {
                return series.candidates.empty() ? Ink::Strong : series.ink;
            });
        QTest::mouseClick(plot.surface(), Qt::LeftButton, {}, plot.positionOf(0, beaten.x.at(0), beaten.y.at(0)));
        QCOMPARE(user.find<QLineEdit>("slotA/label").text(), "mixed");
        QVERIFY(!user.window.session().bridge().isRunning());
    }

    void everyAddTakesAFileOrAFolder() {
        WindowDriver user;
        user.click("open");
        user.answerDialog(fixture("gguf/llama-Q4_K_M.gguf"));
        user.waitForResults(1);
        user.clickButtonWithText("Choose the original");
        user.answerDialog(fixture("gguf/llama"));
        user.waitForResults(2);
        user.clickButtonWithText("Add a second quantization");
        user.answerDialog(fixture("gguf/llama-Q4_K_M.gguf"));
        user.waitForResults(3);
    }

    void aFolderOffersWhatIsMissingAndItsImportanceMatrix() {
        fs::copy(fixture("gguf/split"), inBox("repo"));
        for (const char* name : {"llama-Q4_K_M.gguf", "imatrix.gguf"})
            fs::copy(fixture("gguf") / name, inBox("repo"));
        fs::create_symlink("llama-Q4_K_M.gguf", inBox("repo/latest.gguf"));
        writeFile(inBox("repo/broken.gguf"), "GGUF");
        WindowDriver user;
        user.open({fixture("gguf/llama")});
        WindowDriver::drop(user.find("slotA"), {inBox("repo")});
        QTRY_VERIFY(user.find("folderModels").isVisible());
        user.click("dismissFolder");
        QVERIFY(user.find("summaryView").isVisible());

        WindowDriver::drop(user.find("slotA"), {inBox("repo")});
        QTRY_VERIFY(user.find("folderModels").isVisible());
        QCOMPARE(user.find<QTreeWidget>("folderModels").topLevelItem(0)->childCount(), 2);
        user.click("openTicked");
        QTRY_COMPARE(user.state().report().importanceFile, "imatrix.gguf");
        QCOMPARE(user.window.session().lineup().bySlot().front()->path(), fs::canonical(fixture("gguf/llama")));
        QVERIFY(std::ranges::contains(user.state().report().labels(), "llama-Q4_K_M"));
    }

    void eachKindOfFileOpensOnItsConclusion_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("conclusion");
        for (const Sample& sample : conclusiveSamples())
            QTest::newRow(sample.name) << sample.name << sample.conclusion;
    }

    void eachKindOfFileOpensOnItsConclusion() {
        QFETCH(QString, name);
        QFETCH(QString, conclusion);
        writeFile(inBox(name.toStdString()), std::ranges::find(conclusiveSamples(), name, &Sample::name)->text);
        WindowDriver user;
        user.window.session().open({inBox(name.toStdString())});
        QTRY_COMPARE(firstConclusion(user), conclusion);
        QVERIFY(!user.plot("leadingPlot").figure().panels.empty());
    }

    void metadataIsSearchableAndATemplateReadable() {
        fs::copy(demo("w4"), inBox("w4"));
        writeFile(inBox("w4/chat_template.jinja"), "{% for m in messages %}{{ m.content + '\n' }}{% endfor %}");
        WindowDriver user;
        user.open({demo("original"), inBox("w4")});
        user.clickTab("Metadata");
        auto& list = user.find<ListView>("metadata");
        QVERIFY(columnTexts(list, "Key").contains("hidden_size"));
        user.click("onlyDifferences");
        QVERIFY(!columnTexts(list, "Key").contains("hidden_size"));
        QTest::keyClicks(&user.find("metadataFilter"), "endfor");
        QCOMPARE(columnTexts(list, "Key"), QStringList{"chat_template"});
        user.clickRow(list, 0);
        QVERIFY(user.find("metadataReader").isVisible());
        QVERIFY_CONTAINS(user.find<QPlainTextEdit>("metadataReader").toPlainText(),
                         "{% for m in messages %}\n    {{ m.content + '\\n' }}\n{% endfor %}");
    }

    void helpOpensTheManual() {
        WindowDriver user;
        user.click("openDemo");
        user.waitForResults(4);
        user.clickButtonWithText("What are good figures?");
        auto& manual = user.find<QTextBrowser>("manual");
        QVERIFY(manual.toPlainText().startsWith("What good figures look like"));
        Q_EMIT manual.anchorClicked(QUrl("output-error.md"));
        QVERIFY(manual.toPlainText().startsWith("Output error"));
        Q_EMIT manual.anchorClicked(QUrl("../tests/tools/README.md"));
        QVERIFY(manual.toPlainText().startsWith("Output error"));
    }

    void closingTheWindowFinishesACard() {
        {
            WindowDriver user;
            user.open({demo("original"), demo("w4")});
            user.window.session().exportFiles({.markdown = inBox("card.md"), .plotFolder = inBox("plots")});
        }
        QVERIFY_CONTAINS(readFile(inBox("card.md")), "plots/overview.png");
        QVERIFY(fs::exists(inBox("plots/overview.png")));
    }

    void theDifferencesFromTheOriginalAreListedWithBothValues() {
        const fs::path changed =
            patchedFolder("llama-3", *m_box / "upload", R"({"rope_theta":null,"max_position_embeddings":64})");
        WindowDriver user;
        user.open({folderOf("llama-3"), changed});
        user.clickTab("Differences");
        auto& list = user.find<ListView>("differences");
        QCOMPARE(columnTexts(list, "Difference"), (QStringList{"Rope", "Context"}));
        QCOMPARE(columnTexts(list, "It has"), (QStringList{"10000 (default)", "64"}));
        QCOMPARE(columnTexts(list, "The reference has"), (QStringList{"100", "128"}));
        user.clickRow(list, 1);
        QVERIFY_CONTAINS(user.find<QLabel>("differenceDetail").text(),
                         "In its config.json, max_position_embeddings: 64.");
    }
};

QTEST_MAIN(TestWindowSummary)
#include "tst_window_summary.moc"
