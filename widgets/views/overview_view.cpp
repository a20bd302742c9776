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

} // namespace

struct OverviewView::Contents {
    Scene scene;
    /// A model alone has no errors to rank its tensors by.
    const Metric* ranking;
    bool isComplete;
    std::vector<TensorId> worst;
    std::vector<const Metric*> metrics;
    Figure heatmap;
    Figure depth;

    Contents(const Scene& shown, bool showsStorage)
        : scene(shown), ranking(shown.report->reference || shown.metric->measures != Metric::Measures::Size
                                    ? shown.metric
                                    : &ql::metric("stored_bytes")),
          isComplete(shown.report->isComplete()),
          worst(worstTensors(*shown.report, shown.shown, *ranking, kWorstTensors)),
          metrics(metricsWithData(*shown.report, shown.shown)) {
        const FigureOptions options = scene.figureOptions();
        heatmap = showsStorage ? storageFigure(*scene.report, options) : overviewFigure(*scene.report, options);
        depth = depthFigure(*scene.report, options);
    }
};

OverviewView::OverviewView(ViewState& state, QWidget* parent)
    : View(state, parent), m_heatmap(new PlotPanel("heatmap", state)), m_depth(new PlotPanel("depth", state)),
      m_picker(new MetricPicker(state, true)), m_listTitle(new ElidedLabel), m_list(new ListView("worst")) {
    m_heatmap->addControl(m_picker);
    QWidget* lower =
        makeSplitter("overviewLower", Qt::Horizontal, {m_depth, makeTitled(m_listTitle, m_list)}, {62, 38});
    fillWith(this,
             makeColumn({new HarmBar(state), makeSplitter("overview", Qt::Vertical, {m_heatmap, lower}, {58, 42})}), 6);
    connect(m_list, &ListView::rowSelected, this, [this](size_t row) { this->state().select(m_worst[row]); });
    for (const auto signal : {&ListView::rowClicked, &ListView::rowOpened})
        connect(m_list, signal, this, [this](size_t row) { this->state().open(m_worst[row]); });
}

void OverviewView::refresh() {
    compute([showsStorage = state().showsStorage()](const Scene& scene) { return Contents(scene, showsStorage); },
            [this](Contents contents) { present(std::move(contents)); });
}

void OverviewView::forgetReport() {
    View::forgetReport();
    m_worst.clear();
}

void OverviewView::present(Contents contents) {
    const Scene& scene = contents.scene;
    const Metric& ranking = *contents.ranking;
    m_picker->offer(contents.metrics);
    m_heatmap->setFigure(std::move(contents.heatmap));
    m_depth->setFigure(std::move(contents.depth));
    m_listTitle->setText(listTitleOf(*scene.report, ranking));
    m_list->setEmptyText(contents.isComplete ? tr("Every compared tensor is exact, or has no such value.")
                                             : tr("Nothing is measured yet."));
    m_worst = std::move(contents.worst);
    m_list->rows().setRows(QList<ListColumn>{{tr("Tensor")}} + candidateColumns(*scene.report, scene.shown, ranking),
                           m_worst.size(), tensorCells(scene.report, m_worst, scene.shown, ranking));
    showSelection();
}

void OverviewView::showSelection() {
    m_heatmap->view().setHighlightedTensor(state().selection());
    m_depth->view().setHighlightedTensor(state().selection());
    m_list->showAsCurrent(std::ranges::find(m_worst, state().selection()) - m_worst.begin());
}

} // namespace ql
