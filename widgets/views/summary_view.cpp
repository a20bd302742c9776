#include "widgets/views/summary_view.h"

#include "widgets/parts/controls.h"
#include "widgets/views/answer_bar.h"
#include "widgets/views/differences_pane.h"
#include "widgets/views/ladder_pane.h"
#include "widgets/views/metadata_pane.h"
#include "widgets/views/model_pane.h"

#include <QTabWidget>
#include <QToolButton>

namespace ql {
namespace {

enum Pane : uint8_t { kLadder, kModel, kDifferences, kMetadata };

} // namespace

SummaryView::SummaryView(ViewState& state, QWidget* parent)
    : View(state, parent), m_answer(new AnswerBar(state, AnswerBar::Subject::AllFiles)),
      m_ladder(new LadderPane(state)), m_panes(new QTabWidget) {
    setObjectName("summaryView");
    m_panes->setObjectName("summaryPanes");
    m_panes->setDocumentMode(true);
    m_panes->addTab(m_ladder, tr("All files"));
    m_panes->addTab(new ModelPane(state), tr("Model"));
    m_panes->addTab(new DifferencesPane(state), tr("Differences"));
    m_panes->addTab(new MetadataPane(state), tr("Metadata"));
    QToolButton* card =
        makeButton("modelCard", tr("Save a model card…"), tr("Markdown with its plots, for every file (Ctrl+M)"));
    card->setAutoRaise(false);
    m_panes->setCornerWidget(card);
    fillWith(this, makeColumn({m_answer, m_panes}, 6), 6);

    connect(card, &QToolButton::clicked, this, &SummaryView::cardWanted);
    connect(m_ladder, &LadderPane::budgetChanged, m_answer, &AnswerBar::setBudget);
}

void SummaryView::showModel() {
    m_isPaneSettled = true;
    m_panes->setCurrentIndex(kModel);
}

void SummaryView::refresh() {
    const Report& report = state().report();
    const bool hasSeveral = report.candidates.size() > 1;
    m_answer->setVisible(report.reference && (hasSeveral || report.hasOutputError() || state().backend().hasWeights()));
    m_panes->setTabVisible(kLadder, hasSeveral);
    m_panes->setTabVisible(kDifferences, report.reference && !report.isImported());
    m_panes->setTabText(kModel, hasSeveral ? tr("About A") : tr("Model"));
    if (!std::exchange(m_isPaneSettled, true))
        m_panes->setCurrentIndex(hasSeveral ? kLadder : kModel);
}

void SummaryView::forgetReport() {
    m_isPaneSettled = false;
}

} // namespace ql
