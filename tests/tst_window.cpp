// The window's main jobs, by mouse and keyboard.

#include "engine/report/export/tables.h"
#include "tests/support/window_driver.h"
#include "widgets/parts/list_view.h"

#include <QAbstractItemModelTester>
#include <QApplication>
#include <QClipboard>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QTabWidget>
#include <QToolTip>
#include <QTreeView>

#include <ranges>

using namespace ql;
using namespace ql::test;

namespace {

constexpr auto kWorstOfMixed = "model.layers.4.mlp.gate_proj.weight";

Paths wholeDemo() {
    return {demo("original"), demo("w4"), demo("mixed")};
}

QString cellText(const ListView& list, int row, int column) {
    return list.rows().index(row, column).data().toString();
}

std::vector<std::string> typeNamesIn(const Figure& figure) {
    return figure.scale.value().types | std::views::transform(&StorageType::name) | std::ranges::to<std::vector>();
}

bool showsSingleWeights(const FigureView& view) {
    return !view.figure().panels.empty() && std::ranges::all_of(view.figure().panels, [&](const Panel& panel) {
        return !panel.maps.empty() && panel.maps.back().map->cell == Extent{1, 1} &&
               panel.maps.back().map->rect == view.visibleWeights();
    });
}

} // namespace

class TestWindow : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;

    fs::path inBox(const fs::path& name) { return *m_box / name; }

private Q_SLOTS:
    void init() {
        m_box = std::make_unique<Sandbox>();
        setUpApplication();
    }

    void openOneModelThenItsOriginalAndFindTheWorstWeight() {
        WindowDriver user;
        user.click("open");
        user.answerDialog(demo("mixed"));
        user.waitForResults(1);
        QVERIFY_CONTAINS(user.find<QLabel>("slotA/facts").text(), "933 kB · 5.89 bits/weight");
        user.clickTab("Overview");
        QCOMPARE(
            typeNamesIn(user.plot("heatmap").figure()),
            (std::vector<std::string>{"gptq-int2-g32", "gptq-int3-g64", "gptq-int4-g64", "gptq-int8-g64", "bf16"}));
        FigureView& heatmap = user.plot("heatmap");
        QTest::mouseDClick(heatmap.surface(), Qt::LeftButton, {}, positionOfCell(heatmap, 0, "self_attn.q_proj", 2));
        QTRY_COMPARE(user.plot("codes").figure().panels.size(), 1U);
        QCOMPARE(user.plot("codes").figure().panels[0].series.at(0).x.size(), 8U);
        QCOMPARE(user.find<QLabel>("tensorName").text(), "model.layers.2.self_attn.q_proj.weight");

        QVERIFY_CONTAINS(user.notices(), "Add the original");
        user.clickButtonWithText("Choose the original");
        user.answerDialog(demo("original"));
        user.waitForResults(2);
        QCOMPARE(user.notices(), "");
        QCOMPARE(user.selectedName(), "model.layers.2.self_attn.q_proj.weight");
        user.clickTab("Overview");
        QCOMPARE(std::ranges::count_if(heatmap.figure().panels.at(0).grid, &GridCell::isOverridden), 12);
        const QPoint worstCell = positionOfCell(heatmap, 0, "mlp.gate_proj", 4);
        QCOMPARE(heatmap.grab().toImage().pixelColor(worstCell + QPoint(-25, 0)).name(), "#901033");
        QHelpEvent help(QEvent::ToolTip, worstCell, heatmap.mapToGlobal(worstCell));
        QApplication::sendEvent(heatmap.surface(), &help);
        QVERIFY_CONTAINS(QToolTip::text(), "mixed: SNR 8.54 dB");

        user.clickRow(user.find<ListView>("worst"), 0);
        QCOMPARE(user.find<QTabWidget>("views").currentIndex(), 2);
        QTRY_COMPARE(user.find<QLabel>("tensorName").text(), kWorstOfMixed);
        user.clickRow(user.find<ListView>("largestErrors"), 0);
        const WeightError worst =
            recordNamed(user.state().report(), kWorstOfMixed).candidates[0].detail->largestErrors.at(0);
        FigureView& map = user.plot("map");
        QTRY_VERIFY(showsSingleWeights(map));
        QVERIFY(map.visibleWeights().contains({worst.row, worst.col, 1, 1}) && map.visibleWeights().area() < 200);
        const auto& readout = user.find<QLabel>("readout");
        QTRY_VERIFY(readout.text().startsWith(
            qs(concat("[", worst.row, ", ", worst.col, "]   reference ", shortNumber(worst.reference, 5)))));
        QVERIFY_CONTAINS(readout.text(), "zero 2, scale");
        WindowDriver::moveMouse(map,
                                map.positionOf(0, static_cast<double>(worst.col + 1), static_cast<double>(worst.row)));
        QTRY_VERIFY(readout.text().startsWith(qs(concat("[", worst.row, ", ", worst.col + 1, "]"))));
    }

    void theHoverSaysWhenCodesAreRotated() {
        for (const auto& [reference, name, words] : {std::tuple{"dit", "comfy-markers", "in a rotated basis: code"},
                                                     {"exl3-original", "exl3", "its codes are in a rotated basis"}}) {
            WindowDriver user;
            user.open({fixture(reference), fixture(name) / "model"});
            user.clickTab("Overview");
            user.clickRow(user.find<ListView>("worst"), 0);
            QTRY_VERIFY(user.find<ListView>("largestErrors").model()->rowCount() > 0);
            user.clickRow(user.find<ListView>("largestErrors"), 0);
            QTRY_VERIFY(user.find<QLabel>("readout").text().contains(words));
        }
    }

    void theKeyboardWalksTheLayers() {
        WindowDriver user;
        user.open(wholeDemo());
        const QAbstractItemModelTester tester(user.find<QTreeView>("layers").model());
        user.press(QKeySequence::Find);
        QTest::keyClicks(QApplication::focusWidget(), "layers.3. mlp");
        user.settle();
        user.press(Qt::Key_Down);
        QCOMPARE(user.selectedName(), "model.layers.3.mlp.down_proj.weight");
        user.press(Qt::Key_Down);
        user.press(Qt::Key_Return);
        QTRY_COMPARE(user.find<QLabel>("tensorName").text(), "model.layers.3.mlp.gate_proj.weight");
        user.press(QKeySequence("Ctrl+Down"));
        QTRY_COMPARE(user.find<QLabel>("tensorName").text(), "model.layers.3.mlp.up_proj.weight");
        user.click("logAxis");
        QVERIFY(user.plot("weights").figure().panels.at(0).y.isLog);
        QCOMPARE(user.plot("weights").figure().panels[0].series.size(), 3U);
        user.clickTab("Row and column profiles");
        QTRY_COMPARE(user.plot("rowProfile").figure().panels.at(0).series.at(1).x.size(), 384U);
    }

    void compareTwo() {
        WindowDriver user;
        user.click("openDemo");
        user.waitForResults(4);
        user.clickTab("Overview");
        QCOMPARE(user.plot("heatmap").figure().columnCount(), 2);
        user.chooseFromBox("heatmap/metric", "Relative L2");
        QVERIFY(user.plot("heatmap").figure().scale.value().isLog);
        user.chooseFromBox("heatmap/metric", "SNR");
        user.clickTab("Compare");
        user.clickTab("Weight error");
        QVERIFY_CONTAINS(user.find<QLabel>("compareTotals").text(),
                         "57 tensors measured in both, w4: SNR 21.65 dB at 4.94 bits per weight; mixed: SNR 18.34 dB");
        QCOMPARE(cellText(user.find<ListView>("gaps"), 0, 0), "model.layers.0.self_attn.o_proj");
        FigureView& difference = user.plot("difference");
        const auto gap = [&] {
            return difference.hitAt(positionOfCell(difference, 0, "mlp.gate_proj", 4)).value().cell->value;
        };
        QVERIFY_CLOSE(gap(), 8.54 - 19.90, 0.01);
        user.chooseFromMenu("slotB/menu", "Use as A");
        QVERIFY(!user.window.session().bridge().isRunning());
        QVERIFY_CLOSE(gap(), 19.90 - 8.54, 0.01);

        FigureView& scatter = user.plot("scatter");
        const Series& points = *std::ranges::find(scatter.figure().panels.at(0).series, "other layers", &Series::name);
        const auto point = static_cast<size_t>(
            std::ranges::find(points.pointNames, "model.layers.1.mlp.down_proj.weight") - points.pointNames.begin());
        QTest::mouseClick(scatter.surface(), Qt::LeftButton, {},
                          scatter.positionOf(0, points.x.at(point), points.y.at(point)));
        QCOMPARE(user.selectedName(), "model.layers.1.mlp.down_proj.weight");
        user.clickTab("Tensor");
        FigureView& map = user.plot("map");
        const Rect whole = map.visibleWeights();
        WindowDriver::turnWheel(map, map.positionOf(1, 100, 50), 5);
        QTRY_VERIFY(showsSingleWeights(map));
        const Rect zoomed = map.visibleWeights();
        QVERIFY(zoomed.contains({50, 100, 1, 1}) && zoomed.area() < whole.area() / 20);
        QVERIFY(map.figure().panels.at(0).x.range == map.figure().panels.at(1).x.range);
        const QPoint grip = map.positionOf(0, 100, 50);
        QTest::mousePress(map.surface(), Qt::LeftButton, {}, grip);
        WindowDriver::moveMouse(map, grip - QPoint(40, 0), Qt::LeftButton);
        QTest::mouseRelease(map.surface(), Qt::LeftButton);
        QVERIFY(map.visibleWeights().col > zoomed.col);
        user.chooseFromBox("mapQuantity", "B − A");
        QTRY_VERIFY(showsSingleWeights(map));
        QCOMPARE(map.figure().panels.at(0).title, "w4 − mixed");
        user.click("zoomAll");
        QVERIFY(map.visibleWeights() == whole);

        user.clickTab("Overrides");
        user.click("onlyOverridden");
        QCOMPARE(user.find<ListView>("overrideLayersA").rows().rowCount(), 12);
        QCOMPARE(user.find<ListView>("overrideLayersB").rows().rowCount(), 0);
        user.find<QLineEdit>("overrideFilter").setText("0.self_attn.o_proj");
        user.clickRow(user.find<ListView>("rulesA"), 0);
        QCOMPARE(user.selectedName(), "model.layers.0.self_attn.o_proj.weight");
        QCOMPARE(
            std::ranges::count_if(user.plot("overridesA/overridesMap").figure().panels.at(0).grid, &GridCell::isLit),
            1);
    }

    void findingsLeadToTheBadTensorAndTheBadWeight() {
        WindowDriver user;
        user.click("openDemo");
        user.waitForResults(4);
        QVERIFY(!user.notices().contains("up_proj")); // that file is not in view
        user.clickTab("Findings (2)");
        auto& list = user.find<ListView>("findings");
        QTRY_COMPARE(cellText(list, 0, 0), "Damaged weights");
        QVERIFY_CONTAINS(user.find<QLabel>("findingMessage").text(), "the two were swapped");
        user.clickRow(user.find<ListView>("findingTensors"), 1);
        QTRY_COMPARE(user.find<QLabel>("tensorName").text(), "model.layers.2.mlp.gate_proj.weight");
        QCOMPARE(user.find<QLineEdit>("slotB/label").text(), "damaged");

        QVERIFY_CONTAINS(user.notices(), "damaged: model.layers.2.mlp.up_proj.weight holds the values of");
        user.clickButtonWithText("Show the findings");
        list.rows().setFilter("far off");
        user.clickRow(list, 0);
        user.click("openFinding");
        QTRY_VERIFY(showsSingleWeights(user.plot("map")));
        QTRY_VERIFY(user.find<QLabel>("readout").text().startsWith("[92, 64]"));
        QVERIFY_CONTAINS(user.find<QLabel>("readout").text(), "code 15");
    }

    void anAdapterOpensAloneAndThenBetweenBaseAndMerged() {
        WindowDriver user;
        user.open({fixture("lora/patterns/adapter")});
        user.clickTab("Overview");
        QCOMPARE(user.plot("heatmap").figure().title, "Mean |delta| by block and layer");
        QCOMPARE(
            std::ranges::count(user.plot("heatmap").figure().panels.at(0).grid, CellState::Value, &GridCell::state), 3);
        user.window.session().add({fixture("llama")});
        QTRY_VERIFY(user.notices().contains("Add the merged model"));
        user.window.session().add({fixture("lora/patterns/merged")});
        user.waitForResults(2);
        user.chooseFromBox("heatmap/metric", "Delta retained");
        QVERIFY_CLOSE(cellText(user.find<ListView>("worst"), 0, 1).toDouble(), 1.0, 0.25);
        user.chooseFromMenu("adapter", "Remove");
        QTRY_COMPARE(user.state().report().adapter, "");
        QCOMPARE(user.state().metric().id, "snr_db");
    }

    void aCsvStandsBesideAnotherAndBesideALiveModel() {
        writeFile(inBox("old.txt"), tensorCsv(analyse({demo("original"), demo("w4")})));
        writeFile(inBox("new.csv"), tensorCsv(analyse({demo("original"), demo("mixed")})));
        const auto visitEveryView = [](WindowDriver& user) {
            for (int tab = 0; tab < user.find<QTabWidget>("views").count(); ++tab) {
                user.find<QTabWidget>("views").setCurrentIndex(tab);
                user.state().select(TensorId{static_cast<size_t>(tab) + 3});
                QTest::qWait(10);
            }
            user.clickTab("Compare");
            user.clickTab("Weight error");
            return user.find<QLabel>("compareTotals").text();
        };
        WindowDriver user;
        user.window.session().open({inBox("old.txt"), inBox("new.csv")});
        user.waitForResults(3);
        const QString totals = visitEveryView(user);
        QVERIFY_CONTAINS(totals, "w4: SNR 21.65 dB at 4.94 bits per weight; mixed: SNR 18.34 dB");

        user.window.session().put(kSlotB, demo("mixed"));
        QTRY_VERIFY(user.notices().contains("Add the original"));
        user.window.session().add({demo("original")});
        user.waitForResults(3);
        QVERIFY(user.window.session().bridge().hasWeights());
        QCOMPARE(visitEveryView(user), totals);
    }

    void twoQuantizationsAreComparedWithEachOther() {
        fs::copy(demo("w4"), inBox("w4"));
        writeFile(inBox("w4/README.md"), "---\nbase_model: org/base\n---\n");
        WindowDriver user;
        WindowDriver::drop(user.window, {inBox("w4"), demo("mixed")});
        user.waitForResults(2);
        QVERIFY_CONTAINS(user.notices(), "how B differs from A");
        QVERIFY_CONTAINS(user.notices(), "The model to fetch is org/base");
        user.clickTab("Overview");
        QVERIFY_CONTAINS(user.plot("heatmap").figure().subtitle, "Difference of mixed from w4");

        fs::create_directories(inBox("hub/models--org--base/snapshots"));
        fs::copy(demo("original"), inBox("hub/models--org--base/snapshots/1"));
        user.press(Qt::Key_F5);
        QTRY_VERIFY(user.notices().contains("org/base is on this machine"));
        user.clickButtonWithText("Use it");
        user.waitForResults(3);
        QCOMPARE(user.window.windowTitle(), "w4 and mixed against base");
    }

    void aGgufTakesAnImportanceMatrix() {
        WindowDriver user;
        user.open({fixture("gguf/llama"), fixture("gguf/llama-Q4_K_M.gguf")});
        QCOMPARE(user.window.windowTitle(), "llama-Q4_K_M against llama");
        user.clickTab("Overview");

        user.chooseFromMenu("importance", "Choose");
        user.answerDialog(fixture("gguf/imatrix.dat"));
        QTRY_COMPARE(user.state().report().importanceFile, "imatrix.dat");
        user.waitForResults(2);
        user.chooseFromBox("heatmap/metric", "Weighted error");
        QCOMPARE(user.plot("heatmap").figure().panels.at(0).grid.at(0).state, CellState::Value);
        QCOMPARE(user.plot("heatmap").figure().panels.at(1).grid.at(0).state, CellState::NoData);
        FigureView& heatmap = user.plot("heatmap");
        QTest::mouseDClick(heatmap.surface(), Qt::LeftButton, {}, positionOfCell(heatmap, 0, "self_attn.q_proj", 0));
        user.clickTab("Row and column profiles");
        QTRY_VERIFY(!user.plot("importanceProfile").figure().panels.empty());
        QVERIFY_CONTAINS(user.find<QLabel>("tensorResult").text(), "query head permutation");
        user.clickTab("Summary");
        user.clickTab("Metadata");
        QTest::keyClicks(&user.find("metadataFilter"), "general.architecture");
        QCOMPARE(cellText(user.find<ListView>("metadata"), 0, 2), "llama");
    }

    void exportEverything() {
        WindowDriver user;
        user.open(wholeDemo());
        auto& label = user.find<QLineEdit>("slotB/label");
        label.selectAll();
        QTest::keyClicks(&label, "my <mix>\r");
        user.settle();
        Report expected = analyse(wholeDemo());
        expected.setLabels({"original", "w4", "my <mix>"});
        user.press(QKeySequence("Ctrl+E"));
        QVERIFY(user.saveAs(inBox("all.csv")) == tensorCsv(expected));

        user.clickTab("Overview");
        const auto exportPlot = [&](const char* item, const char* file) {
            user.chooseFromMenu("heatmap/export", item);
            return user.saveAs(inBox(file));
        };
        QVERIFY(exportPlot("PNG", "h.png").starts_with("\x89PNG"));
        QVERIFY(exportPlot("PDF", "h.pdf").starts_with("%PDF"));
        QVERIFY_CONTAINS(exportPlot("SVG", "h.svg"), "w4 and my &lt;mix&gt; against original");
        QCOMPARE(parseCsv(exportPlot("CSV", "h.csv")).size(), 2 * 44U);
        user.chooseFromMenu("depth/export", "Copy image");
        QCOMPARE(QApplication::clipboard()->image().pixelColor(0, 0), Qt::white);

        user.press(QKeySequence("Ctrl+M"));
        QVERIFY_CONTAINS(user.saveAs(inBox("card.md")), "](card-plots/overview.png)");
        QVERIFY(readFile(inBox("card-plots/overview.png")) == readFile(inBox("h.png")));
        user.clickTab("Overrides");
        user.click("overridesB/exportLayers");
        QCOMPARE(parseCsv(user.saveAs(inBox("overrides.csv"))).size(), 43U);
    }

    void theTableExportsWhatItShows() {
        WindowDriver user;
        user.open(wholeDemo());
        user.clickTab("Table");
        auto& table = user.find<ListView>("table");
        QTest::keyClicks(&user.find("tableFilter"), "mixed gate");
        user.chooseFromMenu("columns", "Shape");
        int snr = 0;
        while (table.rows().headerData(snr, Qt::Horizontal, Qt::DisplayRole) != "SNR")
            ++snr;
        QHeaderView& header = *table.horizontalHeader();
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, {header.sectionViewportPosition(snr) + 20, 5});
        QCOMPARE(cellText(table, 0, snr), "8.54 dB");
        user.click("tableExport");
        const std::vector<CsvRow> rows = parseCsv(user.saveAs(inBox("shown.csv")));
        QCOMPARE(rows.size(), 6U);
        QCOMPARE(rows[0].at("parameter"), kWorstOfMixed);
        QVERIFY(rows[0].contains("snr_db") && !rows[0].contains("shape"));
        user.clickRow(table, 1);
        QCOMPARE(user.selectedName(), rows[1].at("parameter"));
        QTest::keySequence(&table, QKeySequence::Copy);
        QCOMPARE(QApplication::clipboard()->text().count(u'\n'), 2);
        QVERIFY_CONTAINS(QApplication::clipboard()->text(), "\t" + rows[1].at("snr_db") + "\t");
    }

    void resultsReopenFromTheCacheAndFromAReport() {
        fs::copy(demo(""), inBox("models"), fs::copy_options::recursive);
        QTest::qSleep(50); // the cache does not trust files that were written a moment ago
        std::string fresh;
        {
            WindowDriver user;
            user.open({inBox("models/mixed"), inBox("models/original")});
            fresh = tensorCsv(user.state().report());
            user.press(QKeySequence::Save);
            user.saveAs(inBox("report.json"));
        }
        WindowDriver user;
        user.clickRow(user.find<ListView>("recent"), 0);
        user.waitForResults(2);
        QTRY_VERIFY(user.find<QLabel>("runStatus").text().contains("From the cache"));
        QVERIFY(tensorCsv(user.state().report()) == fresh);

        user.press(QKeySequence("Ctrl+W"));
        fs::remove_all(inBox("models"));
        QTest::keyClicks(&user.find("pathBox"), asQString(inBox("report.json")) + "\r");
        user.waitForResults(2);
        QVERIFY(tensorCsv(user.state().report()) == fresh);
        QCOMPARE(cellText(user.find<ListView>("kinds"), 0, 3), "exact");
        user.clickTab("Overview");
        user.clickRow(user.find<ListView>("worst"), 0);
        QTRY_VERIFY(!user.plot("map").figure().panels.empty());
        QCOMPARE(user.plot("map").figure().panels[0].maps.size(), 1U);
        QCOMPARE(user.plot("errors").figure().panels.size(), 1U);
        QVERIFY_CONTAINS(user.find<QLabel>("readout").text(), "saved report");
    }

    void errorsShowInPlaceAndLoseNothing() {
        fs::copy(demo("w4"), inBox("cut"));
        fs::resize_file(inBox("cut/model.safetensors"), 700'000);
        WindowDriver user;
        user.open({demo("original"), inBox("cut")});
        QVERIFY_CONTAINS(user.notices(), "cut short");
        user.clickTab("Overview");
        QCOMPARE(cellText(user.find<ListView>("worst"), 0, 1), "failed");
        WindowDriver::drop(user.find("slotB"), {inBox("config")});
        QTRY_VERIFY(user.notices().contains("config: "));
        QCOMPARE(user.state().report().candidates.size(), 1U);
        QCOMPARE(QApplication::activeModalWidget(), nullptr);
        user.window.session().bridge().save({{inBox("cut/config.json"), [] { return "gone"; }}});
        QTRY_VERIFY(user.notices().contains("never written to"));
        user.clickTab("Tensor");
        for (const TensorId tensor : user.state().report().tensorIds()) {
            const TensorRecord& record = *user.state().report().tensors[tensor];
            if (record.candidates[0].status != Status::Unreadable)
                continue;
            user.state().select(tensor);
            QTRY_COMPARE(user.find<QLabel>("tensorName").text(), qs(record.name));
            QVERIFY_CONTAINS(user.find<QLabel>("tensorResult").text(), "cut short");
            QCOMPARE(user.plot("map").figure().panels.size(), record.shape ? 1U : 0U);
            QVERIFY(std::ranges::all_of(user.plot("map").figure().panels,
                                        [](const Panel& panel) { return panel.maps.empty(); }));
        }
    }

    void namesNeverBecomeMarkup() {
        const std::string markup = "<img src=x>";
        for (const auto& [model, value] : {std::pair{"<img src=r>", 1.0F}, {"<img src=c>", 0.0F}}) {
            ModelFile()
                .addF32(concat(markup, ".0.", markup, "_proj.weight"), {32, 32}, std::vector(1024, value))
                .addBytes(markup, markup, {1}, "x")
                .save(inBox(model));
            writeFile(inBox(model) / "config.json", concat("{\"", markup, "\":\"", markup, "\"}"));
        }
        WindowDriver user;
        user.open({inBox("<img src=r>"), inBox("<img src=c>")});
        user.visitEveryTab([](const QString&) {});
        QStringList toolTips;
        for (const QWidget* widget : user.window.findChildren<QWidget*>()) {
            toolTips << widget->toolTip();
            if (const auto* label = qobject_cast<const QLabel*>(widget);
                label != nullptr && label->text().contains("<img"))
                QCOMPARE(label->textFormat(), Qt::PlainText);
        }
        for (const QAbstractItemView* view : user.window.findChildren<QAbstractItemView*>()) {
            const QAbstractItemModel& model = *view->model();
            for (int column = 0; model.inherits("ql::ListModel") && column < model.columnCount(); ++column) {
                toolTips << model.headerData(column, Qt::Horizontal, Qt::ToolTipRole).toString();
                for (int row = 0; row < model.rowCount(); ++row)
                    toolTips << model.index(row, column).data(Qt::ToolTipRole).toString();
            }
        }
        toolTips << user.find<QTreeView>("layers").model()->index(0, 0).data(Qt::ToolTipRole).toString();
        QCOMPARE(toolTips.filter("<img"), QStringList());
        QVERIFY(toolTips.filter("&lt;img").size() > 5);
    }

    void aRunCanBeCancelledResumedReplacedAndClosed() {
        const Paths slow = makeSparsePair(inBox("slow"), 4000, {2048, 4096});
        auto user = std::make_unique<WindowDriver>();
        const auto startRun = [&] {
            user->window.session().open(slow);
            WindowDriver::waitFor(
                [&] {
                    return user->state().report().tensors.size() == 4000 &&
                           user->state().report().tensors[0]->candidates[0].sums;
                },
                "a first result");
        };
        startRun();
        user->state().open(TensorId{3999});
        QTRY_VERIFY(user->state().report().tensors[3999]->candidates[0].sums);
        user->click("cancelOrResume");
        QVERIFY_CONTAINS(user->find<QLabel>("runStatus").text(), "Cancelled at");
        QVERIFY(!user->state().report().isComplete());
        user->click("cancelOrResume");
        QVERIFY(user->window.session().bridge().isRunning());
        user->open(wholeDemo());
        QVERIFY(user->state().report().isComplete());
        startRun();
        user->state().open(TensorId{2000});
        QTest::qWait(0);
        QVERIFY(user->window.session().bridge().isRunning());
        user.reset();
    }

    void aHiddenViewKeepsNothingOfAnEarlierReport() {
        WindowDriver user;
        user.open(wholeDemo());
        user.clickTab("Overrides");
        user.open({demo("mixed")});
        user.clickTab("Overrides");
        QVERIFY_CONTAINS(user.find<QLabel>("overridesA/overridesSummary").text(), "13 entries in extra_config");
    }

    void aSimulationShowsThatItRunsAndStopsAtEscape() {
        WindowDriver user;
        const EngineBridge& bridge = user.window.session().bridge();
        const auto isSimulating = [&] {
            return bridge.activity() && bridge.activity()->kind == EngineBridge::Activity::Kind::Simulating;
        };
        user.window.session().open({makeSparsePair(inBox("slow"), 4000, {2048, 4096}).front()});
        QTRY_VERIFY(!user.state().isEmpty());
        user.press(Qt::Key_Escape);
        user.clickTab("Plan");
        QTRY_VERIFY(user.find<QLabel>("runStatus").text().startsWith("Simulating"));
        user.press(Qt::Key_Escape);
        QVERIFY(!isSimulating());
        // A thread that read on would use the processor all this time.
        QTest::qWait(200);
        const std::clock_t before = std::clock();
        QTest::qWait(300);
        QVERIFY(std::clock() - before < CLOCKS_PER_SEC / 10);
        user.click("cancelOrResume");
        QTRY_VERIFY(isSimulating() || bridge.isRunning());
    }

    void aJobThatThrowsEndsWithANotice() {
        WindowDriver user;
        user.open(wholeDemo());
        Background background(user.state(), nullptr);
        background.run([]() -> int { throw std::bad_alloc(); }, [](int) {});
        QTRY_VERIFY(user.notices().contains("memory"));
        std::vector<int> answers;
        for (int request = 1; request <= 3; ++request)
            background.run([request] { return request; }, [&](int answer) { answers.push_back(answer); });
        QTRY_COMPARE(answers, (std::vector{1, 3})); // the second was outdated before its turn
    }

    void themeAndLayoutAreRemembered() {
        {
            WindowDriver user;
            user.open(wholeDemo());
            user.clickTab("Overview");
            user.press(QKeySequence("Alt+V"));
            QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_D);
            QTRY_VERIFY(user.plot("heatmap").grab().toImage().pixelColor(1, 1).lightness() < 60);
            user.window.resize(700, 600);
            user.window.close();
        }
        setUpApplication();
        const MainWindow again;
        QVERIFY(again.palette().color(QPalette::Window).lightness() < 60);
        QCOMPARE(again.height(), 600);
    }
};

QTEST_MAIN(TestWindow)
#include "tst_window.moc"
