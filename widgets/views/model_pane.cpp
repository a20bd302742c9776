#include "widgets/views/model_pane.h"

#include "engine/figures/figure_set.h"
#include "engine/report/byte_shares.h"
#include "engine/report/model_facts.h"
#include "engine/report/override_tables.h"
#include "widgets/parts/conclusion_list.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"

#include <QHeaderView>
#include <QSplitter>
#include <QTabWidget>

namespace ql {
namespace {

/// In the order of their tabs. One without rows is hidden.
enum Table : uint8_t { kProblems, kRules, kAdapter, kBytes, kTypes, kLayers, kTables };
constexpr std::array<std::pair<const char*, const char*>, kTables> kNamesAndTitles{{{"problems", "Problems and notes"},
                                                                                    {"summaryRules", "Rules"},
                                                                                    {"adapted", "Adapter"},
                                                                                    {"bytes", "Where the bytes go"},
                                                                                    {"formats", "Types"},
                                                                                    {"kinds", "By layer"}}};

TextTable problemsTable(const Report& report, CandidateId candidate) {
    TextTable table{{{"What was seen"}}, {}};
    for (const std::string& problem : problemsOf(report, candidate))
        table.rows.push_back({problem});
    if (const std::string leftOut = describeLeftOut(report, candidate); !leftOut.empty())
        table.rows.push_back({leftOut});
    return table;
}

} // namespace

struct ModelPane::Contents {
    std::vector<Conclusion> conclusions;
    TextTable facts{{{"Fact"}, {"Value"}}, {}};
    std::array<TextTable, kTables> tables;
    Figure figure;

    Contents(const Report& report, CandidateId candidate)
        : conclusions(conclusionsOn(report, candidate)), figure(leadingFigure(report, candidate)) {
        constexpr size_t kMostConclusions = 3; // the Findings tab has the rest
        conclusions.resize(std::min(conclusions.size(), kMostConclusions));
        for (const auto& [title, value] : factsOf(report, candidate))
            facts.rows.push_back({title, value});
        tables[kProblems] = problemsTable(report, candidate);
        if (report.origin == Origin::Config) {
            tables[kRules] = rulesTable(familiesOf(*report.candidates[candidate].overrides));
            return;
        }
        tables[kAdapter] = adapterTable(report, candidate);
        tables[kBytes] = byteSharesTable(byteSharesOf(report, candidate));
        tables[kTypes] = formatsTable(report, candidate);
        std::vector<Summary> summaries(report.candidates.size());
        summaries[candidate] = summarize(report, candidate);
        tables[kLayers] = kindsTable(report, {&candidate, 1}, summaries);
    }
};

ModelPane::ModelPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_conclusions(new ConclusionList("conclusions", state)),
      m_facts(new ListView("modelFacts", 1)), m_tables(new QTabWidget), m_plot(new PlotPanel("leadingPlot", state)) {
    constexpr int kMostFacts = 12;
    m_facts->horizontalHeader()->hide();
    m_facts->fitHeightToRows(kMostFacts);
    m_tables->setObjectName("modelTables");
    m_tables->setDocumentMode(true);
    for (const auto& [name, title] : kNamesAndTitles)
        m_tables->addTab(new ListView(name), tr(title));
    QWidget* details =
        makeSplitter("modelSplit", Qt::Horizontal, {makeColumn({m_facts, m_tables}, 6), m_plot}, {52, 48});
    fillWith(this, makeColumn({m_conclusions, details}, 10), 4);
}

void ModelPane::refresh() {
    compute([](const Scene& scene) { return Contents(*scene.report, scene.shown.front()); },
            [this](Contents contents) { present(std::move(contents)); });
}

void ModelPane::present(Contents contents) {
    m_conclusions->setConclusions(contents.conclusions);
    m_facts->rows().setTable(contents.facts);
    m_plot->setFigure(std::move(contents.figure));

    std::optional<int> firstVisible;
    bool isAnyNew = false;
    for (int tab = 0; const TextTable& table : contents.tables) {
        qobject_cast<ListView*>(m_tables->widget(tab))->rows().setTable(table.withoutEmptyColumns());
        isAnyNew |= m_tables->isTabVisible(tab) == table.rows.empty();
        m_tables->setTabVisible(tab, !table.rows.empty());
        if (!firstVisible && !table.rows.empty())
            firstVisible = tab;
        ++tab;
    }
    if (isAnyNew && firstVisible)
        m_tables->setCurrentIndex(*firstVisible);
}

} // namespace ql
