#include "widgets/views/weights_pane.h"

#include "engine/core/text.h"
#include "engine/figures/charts.h"
#include "engine/report/head_to_head.h"
#include "engine/report/model_facts.h"
#include "engine/report/summary_tables.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/metric_picker.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"

#include <QSplitter>
#include <QStackedWidget>

namespace ql {
namespace {

constexpr size_t kLargestGaps = 30;

std::string totalsText(const std::string& label, const Totals& totals) {
    const auto snr = defaultMetric().of(totals);
    const auto weighted = weightedSnrDb(totals);
    const auto bits = metric("bits_per_weight").of(totals);
    return concat(label, snr ? ": SNR " + defaultMetric().text(*snr) : "",
                  weighted ? concat(" (", defaultMetric().text(*weighted), " weighted by the imatrix)") : "",
                  bits ? concat(" at ", fixedNumber(*bits, 2), " bits per weight") : "");
}

} // namespace

struct WeightsPane::Contents {
    Scene scene;
    HeadToHead result;
    std::vector<const Metric*> metrics;
    Figure difference;
    Figure scatter;
    Figure size;

    explicit Contents(const Scene& shown)
        : scene(shown),
          result(compareCandidates(*shown.report, shown.shown[0], shown.shown[1], *shown.metric, kLargestGaps)),
          metrics(metricsWithData(*shown.report, shown.shown)) {
        const FigureOptions options = scene.figureOptions();
        difference = differenceFigure(*scene.report, options);
        scatter = scatterFigure(*scene.report, options);
        size = sizeAgainstErrorFigure(*scene.report, options);
    }
};

WeightsPane::WeightsPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_pages(new QStackedWidget), m_picker(new MetricPicker(state, false)),
      m_invitation(makeParagraph()), m_totals(makeParagraph()), m_difference(new PlotPanel("difference", state)),
      m_scatter(new PlotPanel("scatter", state)), m_size(new PlotPanel("sizeAgainstError", state)),
      m_list(new ListView("gaps")) {
    m_invitation->setObjectName("compareInvitation");
    m_invitation->setAlignment(Qt::AlignCenter);
    m_invitation->setForegroundRole(QPalette::PlaceholderText);
    m_totals->setObjectName("compareTotals");
    m_difference->addControl(m_picker);
    QLabel* caution = makeParagraph(qs(kErrorIsNotQuality));
    caution->setForegroundRole(QPalette::PlaceholderText);
    QWidget* upper =
        makeSplitter("compareUpper", Qt::Horizontal,
                     {m_difference, makeTitled(new ElidedLabel(tr("Where they differ most")), m_list)}, {65, 35});
    QWidget* lower = makeSplitter("compareLower", Qt::Horizontal, {m_scatter, m_size}, {50, 50});
    m_pages->addWidget(m_invitation);
    m_pages->addWidget(
        makeColumn({m_totals, caution, makeSplitter("compare", Qt::Vertical, {upper, lower}, {53, 47})}, 2));
    fillWith(this, m_pages, 4);
    connect(m_list, &ListView::rowSelected, this, [this](size_t row) { this->state().select(m_gaps[row]); });
    for (const auto signal : {&ListView::rowClicked, &ListView::rowOpened})
        connect(m_list, signal, this, [this](size_t row) { this->state().open(m_gaps[row]); });
}

void WeightsPane::refresh() {
    const Report& report = state().report();
    const bool hasTwo = state().shown().size() > 1;
    m_pages->setCurrentIndex(hasTwo ? 1 : 0);
    if (!hasTwo) {
        m_invitation->setText(
            report.isDifference()
                ? tr("Without an original, B is compared with A directly: Overview, Tensor and Table show their "
                     "difference.\nAdd the original as the reference to see the error of each.")
                : tr("This pane compares two quantizations of one original.\nFill Reference, A and B above."));
        return;
    }
    compute([](const Scene& scene) { return Contents(scene); },
            [this](Contents contents) { present(std::move(contents)); });
}

void WeightsPane::present(Contents contents) {
    const Scene& scene = contents.scene;
    const Report& report = *scene.report;
    const HeadToHead& result = contents.result;
    const ShortLabels labels(report);
    m_picker->offer(contents.metrics);

    m_difference->setFigure(std::move(contents.difference));
    m_scatter->setFigure(std::move(contents.scatter));
    m_size->setFigure(std::move(contents.size));
    m_totals->setVisible(report.reference.has_value());
    m_totals->setText(qs(concat("Over the ", counted(result.a.tensors, "tensor"), " measured in both",
                                result.leftOut > 0 ? concat(" (", result.leftOut, " left out)") : "", ", ",
                                totalsText(labels[scene.shown[0]], result.a), "; ",
                                totalsText(labels[scene.shown[1]], result.b), ".")));
    m_gaps.clear();
    for (const HeadToHead::Gap& gap : result.largestGaps)
        m_gaps.push_back(gap.tensor);
    m_list->setEmptyText(tr("No tensor differs in this metric."));
    m_list->rows().setRows(QList<ListColumn>{{tr("Tensor")}} + candidateColumns(report, scene.shown, *scene.metric),
                           m_gaps.size(), tensorCells(scene.report, m_gaps, scene.shown, *scene.metric));
    showSelection();
}

void WeightsPane::forgetReport() {
    View::forgetReport();
    m_gaps.clear();
}

void WeightsPane::showSelection() {
    m_difference->view().setHighlightedTensor(state().selection());
    m_scatter->view().setHighlightedTensor(state().selection());
    m_list->showAsCurrent(std::ranges::find(m_gaps, state().selection()) - m_gaps.begin());
}

} // namespace ql
