#include "widgets/views/weights_pane.h"

#include "engine/core/text.h"
#include "engine/figures/charts.h"
#include "engine/report/head_to_head.h"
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
    const auto bits = metric("bits_per_weight").of(totals);
    return concat(label, snr ? ": SNR " + defaultMetric().text(*snr) : "",
                  bits ? concat(" at ", fixedNumber(*bits, 2), " bits per weight") : "");
}

} // namespace

WeightsPane::WeightsPane(ViewState& state, QWidget* parent)
    : View(state, parent), m_pages(new QStackedWidget), m_invitation(makeParagraph()), m_totals(makeParagraph()),
      m_difference(new PlotPanel("difference", state)), m_scatter(new PlotPanel("scatter", state)),
      m_size(new PlotPanel("sizeAgainstError", state)), m_list(new ListView("gaps")) {
    m_invitation->setObjectName("compareInvitation");
    m_invitation->setAlignment(Qt::AlignCenter);
    m_invitation->setForegroundRole(QPalette::PlaceholderText);
    m_totals->setObjectName("compareTotals");
    m_difference->addControl(new MetricPicker(state, false));
    m_list->setTextElideMode(Qt::ElideLeft);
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
    const FigureOptions options = state().figureOptions();
    const bool hasTwo = options.candidates.size() > 1;
    m_pages->setCurrentIndex(hasTwo ? 1 : 0);
    if (!hasTwo) {
        m_invitation->setText(
            report.isDifference()
                ? tr("Without an original, B is compared with A directly: Overview, Tensor and Table show their "
                     "difference.\nAdd the original as the reference to see the error of each.")
                : tr("This pane compares two quantizations of one original.\nFill Reference, A and B above."));
        return;
    }
    m_difference->setFigure(differenceFigure(report, options));
    m_scatter->setFigure(scatterFigure(report, options));
    m_size->setFigure(sizeAgainstErrorFigure(report, options));

    const CandidateId a = options.candidates[0];
    const CandidateId b = options.candidates[1];
    const HeadToHead result = compareCandidates(report, a, b, *options.metric, kLargestGaps);
    m_totals->setVisible(report.reference.has_value());
    m_totals->setText(qs(concat("Over the ", counted(result.a.tensors, "tensor"), " measured in both",
                                result.leftOut > 0 ? concat(" (", result.leftOut, " left out)") : "", ", ",
                                totalsText(report.candidates[a].label, result.a), "; ",
                                totalsText(report.candidates[b].label, result.b), ".")));
    m_gaps.clear();
    for (const HeadToHead::Gap& gap : result.largestGaps)
        m_gaps.push_back(gap.tensor);
    m_list->setEmptyText(tr("No tensor differs in this metric."));
    m_list->rows().setRows(
        QList<ListColumn>{{tr("Tensor")}} + candidateColumns(report, options.candidates, *options.metric),
        m_gaps.size(), tensorCells(state().sharedReport(), m_gaps, options.candidates, *options.metric));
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
