#include "widgets/views/overview_view.h"

#include "engine/figures/charts.h"
#include "engine/report/summary.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/metric_picker.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"
#include "widgets/views/harm_bar.h"

#include <QSplitter>

namespace ql {
namespace {

constexpr size_t kWorstTensors = 30;

QString listTitleOf(const Report& report, const Metric& ranking) {
    if (!ranking.display.listTitle.empty())
        return qs(ranking.display.listTitle);
    if (ranking.measures != Metric::Measures::Error)
        return QObject::tr("Highest %1").arg(qs(ranking.title).toLower());
    return report.isDifference() ? QObject::tr("Most different tensors") : QObject::tr("Worst tensors");
}

QString whyNoneIsListed(const Report& report, const Metric& ranking) {
    if (!report.isComplete())
        return QObject::tr("Nothing is measured yet.");
    if (ranking.display.needsImportance && report.importanceFile.empty())
        return QObject::tr("This metric needs an importance matrix. Add one at the top right.");
    if (ranking.display.needsHarm && !report.hasHarm())
        return QObject::tr("Harm has not been measured.");
    if (ranking.measures == Metric::Measures::Adapter && report.adapter.empty())
        return QObject::tr("This metric needs an adapter. Add one at the top right.");
    return QObject::tr("Every compared tensor is exact, or has no such value.");
}

} // namespace

OverviewView::OverviewView(ViewState& state, QWidget* parent)
    : View(state, parent), m_heatmap(new PlotPanel("heatmap", state)), m_depth(new PlotPanel("depth", state)),
      m_listTitle(new ElidedLabel), m_list(new ListView("worst")) {
    m_heatmap->addControl(new MetricPicker(state, true));
    m_list->setTextElideMode(Qt::ElideLeft);
    QWidget* lower =
        makeSplitter("overviewLower", Qt::Horizontal, {m_depth, makeTitled(m_listTitle, m_list)}, {62, 38});
    fillWith(this,
             makeColumn({new HarmBar(state), makeSplitter("overview", Qt::Vertical, {m_heatmap, lower}, {56, 44})}), 6);
    connect(m_list, &ListView::rowSelected, this, [this](size_t row) { this->state().select(m_worst[row]); });
    for (const auto signal : {&ListView::rowClicked, &ListView::rowOpened})
        connect(m_list, signal, this, [this](size_t row) { this->state().open(m_worst[row]); });
}

void OverviewView::refresh() {
    const Report& report = state().report();
    const FigureOptions options = state().figureOptions();
    m_heatmap->setFigure(state().showsStorage() ? storageFigure(report, options) : overviewFigure(report, options));
    m_depth->setFigure(depthFigure(report, options));
    listWorst();
}

void OverviewView::forgetReport() {
    View::forgetReport();
    m_worst.clear();
}

void OverviewView::listWorst() {
    const Report& report = state().report();
    const Metric& ranking = report.reference || state().metric().measures != Metric::Measures::Size
                                ? state().metric()
                                : ql::metric("stored_bytes");
    m_listTitle->setText(listTitleOf(report, ranking));
    m_list->setEmptyText(whyNoneIsListed(report, ranking));
    m_worst = worstTensors(report, state().shown(), ranking, kWorstTensors);
    const QList<ListColumn> columns =
        QList<ListColumn>{{tr("Tensor")}} + candidateColumns(report, state().shown(), ranking);
    m_list->rows().setRows(columns, m_worst.size(),
                           tensorCells(state().sharedReport(), m_worst, state().shown(), ranking));
}

void OverviewView::showSelection() {
    m_heatmap->view().setHighlightedTensor(state().selection());
    m_depth->view().setHighlightedTensor(state().selection());
    m_list->showAsCurrent(std::ranges::find(m_worst, state().selection()) - m_worst.begin());
}

} // namespace ql
