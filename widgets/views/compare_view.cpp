#include "widgets/views/compare_view.h"

#include "widgets/parts/controls.h"
#include "widgets/views/answer_bar.h"
#include "widgets/views/output_pane.h"
#include "widgets/views/weights_pane.h"

#include <QTabWidget>

namespace ql {
namespace {

constexpr int kOutputPane = 0;
constexpr int kWeightsPane = 1;

} // namespace

CompareView::CompareView(ViewState& state, QWidget* parent) : View(state, parent), m_panes(new QTabWidget) {
    setObjectName("compareView");
    m_panes->setObjectName("comparePanes");
    m_panes->setDocumentMode(true);
    m_panes->addTab(new OutputPane(state), tr("Output error"));
    m_panes->addTab(new WeightsPane(state), tr("Weight error"));
    fillWith(this, makeColumn({new AnswerBar(state, AnswerBar::Subject::AAndB), m_panes}, 8), 6);
    connect(m_panes, &QTabWidget::tabBarClicked, this, [this] { m_isPaneChosen = true; });
}

void CompareView::refresh() {
    const bool isMeasured = std::ranges::any_of(
        state().report().candidates, [](const ModelInfo& model) { return model.output->perplexity.has_value(); });
    const bool hasOneCandidate =
        state().report().reference && state().shown().size() == 1 && !state().report().isDifference();
    if (!m_isPaneChosen)
        m_panes->setCurrentIndex(isMeasured || hasOneCandidate ? kOutputPane : kWeightsPane);
}

} // namespace ql
