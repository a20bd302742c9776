// Nothing is clipped on a small laptop's screen, or on a model card.

#include "engine/figures/ladder_figure.h"
#include "tests/support/clipping.h"
#include "tests/support/ladder.h"
#include "tests/support/samples.h"
#include "tests/support/uploads.h"
#include "tests/support/window_driver.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/plots/figure_export.h"

#include <QHeaderView>
#include <QTest>

#include <cmath>
#include <set>

using namespace ql;
using namespace ql::test;

namespace {

/// With the title of the tab in front of each.
QStringList clippedInAnyTab(const Paths& paths) {
    WindowDriver user;
    user.window.session().open(paths);
    WindowDriver::waitFor([&] { return !user.state().isEmpty() && !user.window.session().bridge().activity(); },
                          "the results");
    QStringList clipped;
    user.visitEveryTab([&](const QString& tab) {
        for (const QString& text : clippedTextsIn(user.window))
            clipped << tab + ": " + text;
    });
    if (user.window.width() > 1366 || user.window.height() > 768)
        clipped << "the window has outgrown the screen";
    return clipped;
}

} // namespace

#define VERIFY_NOTHING_CLIPPED(paths) QCOMPARE(clippedInAnyTab(paths).join(u'\n'), QString())

class TestWindowFit : public QObject {
    Q_OBJECT

    std::unique_ptr<Sandbox> m_box;

private Q_SLOTS:
    void init() {
        m_box = std::make_unique<Sandbox>();
        setUpApplication();
    }

    void theCheckItselfSeesEachWayOfClipping() {
        auto* list = new ListView("narrow");
        list->rows().setRows({{"A long heading", true}, {"Value", true}}, 1,
                             [](size_t, int) { return ListCell{"123456789.123"}; });
        QLabel* paragraph = makeParagraph(QStringLiteral("many words ").repeated(30));
        paragraph->setFixedHeight(20);
        auto* plain = new QLabel("a label that runs past its edge");
        plain->setFixedWidth(40);
        const std::unique_ptr<QWidget> window(
            makeColumn({new ElidedLabel(QStringLiteral("long ").repeated(30)), plain, paragraph, list}));
        window->setFixedSize(150, 300);
        window->show();
        QVERIFY(QTest::qWaitForWindowExposed(window.get()));
        QTRY_VERIFY(clippedTextsIn(*window).contains("columns out of view: narrow"));
        list->setColumnWidth(0, 50);
        const QString clipped = clippedTextsIn(*window).join(u'\n');
        for (const char* expected :
             {"elided: long", "cut: a label", "too low: many", "cut: A long heading", "elided: 12"})
            QVERIFY_CONTAINS(clipped, expected);
    }

    void theDemo() { VERIFY_NOTHING_CLIPPED((Paths{demo("original"), demo("w4"), demo("mixed"), demo("damaged")})); }

    void aLadderWithLongNames() {
        Paths paths{writeLadder(*m_box / "ladder")};
        for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(*m_box / "ladder"), {})) {
            if (path != paths.front())
                paths.push_back(path);
        }
        VERIFY_NOTHING_CLIPPED(paths);
    }

    void anUploadWithOtherSettings() {
        const fs::path changed =
            patchedFolder("llama-3", *m_box / "upload",
                          R"({"rope_scaling":{"factor":2},"hidden_act":"gelu","max_position_embeddings":64})");
        VERIFY_NOTHING_CLIPPED((Paths{folderOf("llama-3"), changed}));
    }

    void oneModelAlone() { VERIFY_NOTHING_CLIPPED(Paths{fixture("gguf/llama-Q4_K_M.gguf")}); }

    void aMixtureOfExperts() {
        VERIFY_NOTHING_CLIPPED((Paths{fixture("qwen3-moe"), fixture("fp8-block-experts/model")}));
    }

    void aLadderOfFortyCloseFilesNamesEachOnTheCard() {
        Report report{.reference = ModelInfo{.label = "original"}};
        for (int file = 0; file < 40; ++file) {
            const double divergence = std::pow(0.85, file / 4 * 4) * (1 + 0.02 * (file % 4));
            report.candidates.push_back(
                {.label = concat("IQ", file, "_XXS"),
                 .fileBytes = 2'000'000'000U + static_cast<uint64_t>(file / 4 * 300'000'000LL),
                 .output = OutputError{.divergence = Divergence{.mean = divergence, .referencePerplexity = 9}}});
        }
        const std::string svg =
            renderFigure(ladderFigure(report, Ladder(report), summarizeAll(report)), PlotFormat::Svg)();
        for (const ModelInfo& model : report.candidates)
            QVERIFY2(svg.contains(concat(">", model.label, "<")), model.label.c_str());
    }

    void otherProgramsFiles() {
        for (const Sample& sample : conclusiveSamples()) {
            writeFile(*m_box / sample.name, sample.text);
            VERIFY_NOTHING_CLIPPED(Paths{*m_box / sample.name});
        }
    }
};

QTEST_MAIN(TestWindowFit)
#include "tst_window_fit.moc"
