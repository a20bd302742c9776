#include "widgets/views/output_pane.h"

#include "engine/core/text.h"
#include "engine/figures/drift_figure.h"
#include "engine/report/output_tables.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"

#include <QComboBox>
#include <QSplitter>

namespace ql {

OutputPane::OutputPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_figures(new ListView("outputFigures")), m_coverage(makeParagraph()),
      m_drift(new PlotPanel("drift", state)), m_whose(new QComboBox), m_changed(new ListView("changedTokens")) {
    m_figures->setToolTip(qs(kAboutKlDivergence));
    m_coverage->setObjectName("outputCoverage");
    m_coverage->setForegroundRole(QPalette::PlaceholderText);
    m_whose->setObjectName("changedTokensOf");
    m_whose->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_figures->fitHeightToRows(2);
    QWidget* title = makeRow({(new ElidedLabel(tr("Predictions that changed most in")))->bold(), m_whose, nullptr});
    QWidget* details = makeSplitter("outputDetails", Qt::Vertical, {m_drift, makeColumn({title, m_changed})}, {55, 45});
    fillWith(this, makeColumn({m_figures, m_coverage, details}, 6), 4);
    connect(m_whose, &QComboBox::activated, this, &OutputPane::requestRefresh);
}

void OutputPane::refresh() {
    const Report& report = state().report();
    m_figures->rows().setTable(outputErrorTable(report, state().shown()));
    const std::vector<std::string> coverage = describeOutputError(report, state().shown());
    m_coverage->setText(qs(join(coverage, " ")));
    m_coverage->setVisible(!coverage.empty());
    m_drift->setFigure(driftFigure(report, state().shown()));
    showChangedTokens();
}

void OutputPane::showChangedTokens() {
    const Report& report = state().report();
    const std::vector<CandidateId>& shown = state().shown();
    const int chosen = std::clamp(m_whose->currentIndex(), 0, static_cast<int>(shown.size()) - 1);
    m_whose->clear();
    for (const CandidateId candidate : shown)
        m_whose->addItem(qs(report.candidates[candidate].label));
    m_whose->setCurrentIndex(chosen);
    const OutputError& output = *report.candidates[shown[static_cast<size_t>(chosen)]].output;
    m_changed->setEmptyText(output.divergence ? tr("No prediction changed.")
                                              : tr("Its output error has not been measured."));
    m_changed->rows().setTable(changedTokensTable(output, output.changedTokens.size()));
}

} // namespace ql
