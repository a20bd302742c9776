#include "widgets/views/tensor_view.h"

#include "engine/core/text.h"
#include "engine/report/model_facts.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/list_view.h"
#include "widgets/parts/plot_panel.h"
#include "widgets/qt_text.h"
#include "widgets/views/tensor_map_panel.h"

#include <QCheckBox>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabWidget>

#include <cmath>

namespace ql {
namespace {

QString resultText(const Report& report, const TensorRecord& record, CandidateId candidate) {
    const Entry& entry = record.candidates[candidate];
    QStringList parts{qs(entry.message())};
    if (report.reference && !isFailure(entry.status) && (entry.basis != Basis::Stated || Totals(entry).isExact()))
        parts << qs(whyNoError(report, entry));
    for (const std::string_view id :
         {"harm", "snr_db", "weighted_relative_squared_error", "max_abs_error", "abs_error_p99_sampled"}) {
        if (const auto value = metric(id).of(entry); value && entry.problems.empty() && !Totals(entry).isExact())
            parts << qs(concat(metric(id).title, " ", metric(id).text(*value)));
    }
    for (const std::string_view id : {"delta_retained", "delta_mean_abs", "delta_max_abs", "lora_rank", "lora_scale"}) {
        if (const auto value = metric(id).of(entry))
            parts << qs(concat(metric(id).title, " ", metric(id).text(*value)));
    }
    parts << storageText(report.candidates[candidate], entry);
    parts.removeAll(QString());
    return qs(ShortLabels(report)[candidate]) + ":  " + parts.join(" · ");
}

} // namespace

TensorView::TensorView(ViewState& state, QWidget* parent)
    : View(state, parent), m_pages(new QStackedWidget), m_name(new ElidedLabel), m_shape(new ElidedLabel),
      m_results{makeParagraph(), makeParagraph()}, m_largestTitle(new ElidedLabel),
      m_largest(new ListView("largestErrors", 1)), m_largestPane(makeTitled(m_largestTitle, m_largest)),
      m_map(new TensorMapPanel(state, m_largestPane)), m_logAxis(new QCheckBox(tr("Log axis"))),
      m_values(new PlotPanel("weights", state)), m_errors(new PlotPanel("errors", state)),
      m_codes(new PlotPanel("codes", state)), m_rows(new PlotPanel("rowProfile", state)),
      m_columns(new PlotPanel("columnProfile", state)), m_importance(new PlotPanel("importanceProfile", state)) {
    m_name->setObjectName("tensorName");
    m_results[0]->setObjectName("tensorResult");
    QLabel* invitation = makeParagraph(tr("Select a layer on the left, or a cell of the overview."));
    invitation->setAlignment(Qt::AlignCenter);
    invitation->setForegroundRole(QPalette::PlaceholderText);

    m_pages->addWidget(invitation);
    m_pages->addWidget(makeColumn({makeRow({m_name->bold(), m_shape->faint(), nullptr}), m_results[0], m_results[1],
                                   makeSplitter("tensor", Qt::Vertical, {m_map, makeLowerTabs()}, {57, 43})},
                                  2));
    fillWith(this, m_pages, 6);

    connect(&state, &ViewState::weightOpened, this, [this](int64_t row, int64_t col) {
        showSelection();
        m_map->goToWeight(row, col);
    });
    connect(m_logAxis, &QCheckBox::toggled, this, &TensorView::showCharts);
    for (const auto signal : {&ListView::rowSelected, &ListView::rowClicked})
        connect(m_largest, signal, this,
                [this](size_t row) { m_map->goToWeight(m_listed[row].row, m_listed[row].col); });
}

QWidget* TensorView::makeLowerTabs() {
    auto* tabs = new QTabWidget;
    tabs->setObjectName("tensorCharts");
    tabs->setDocumentMode(true);
    tabs->addTab(makeSplitter("histograms", Qt::Horizontal, {m_values, m_errors, m_codes}, {32, 32, 36}),
                 tr("Histograms"));
    tabs->addTab(makeSplitter("profiles", Qt::Horizontal, {m_rows, m_columns, m_importance}, {50, 50, 50}),
                 tr("Row and column profiles"));
    m_logAxis->setObjectName("logAxis");
    m_logAxis->setToolTip(tr("Shows the tails of the histograms, where outliers are"));
    tabs->setCornerWidget(m_logAxis);
    connect(tabs, &QTabWidget::currentChanged, this, [this](int index) {
        m_logAxis->setEnabled(index == 0);
        showCharts();
    });
    return tabs;
}

void TensorView::forgetReport() {
    forget();
    View::forgetReport();
    m_shown.clear();
    m_listed.clear();
}

void TensorView::forget() {
    m_tensor.reset();
    m_record.reset();
    m_isInFull = false;
    m_map->forget();
    m_largest->showAsCurrent(std::nullopt);
}

void TensorView::showSelection() {
    const std::optional<TensorId> selection = state().selection();
    m_pages->setCurrentIndex(selection ? 1 : 0);
    if (!selection)
        return;
    if (selection != m_tensor)
        forget();
    if (selection != m_tensor || m_shown != state().shown()) {
        m_tensor = selection;
        m_isInFull = false;
        state().backend().measureInFull(*selection, state().shown(),
                                        [this, selection, shown = state().shown()](RecordPtr record) {
                                            if (m_tensor != selection || shown != state().shown())
                                                return;
                                            m_record = std::move(record);
                                            m_isInFull = true;
                                            showRecord();
                                        });
    }
    // While a run fills in other tensors, this one need not be drawn again.
    const RecordPtr& record = m_isInFull ? m_record : state().report().tensors[*selection];
    if (record == m_record && m_shown == state().shown() && m_labels == state().report().labels())
        return;
    m_record = record;
    showRecord();
}

void TensorView::showRecord() {
    m_shown = state().shown();
    m_labels = state().report().labels();
    showHeading();
    listLargestErrors();
    // An imported file holds little, and that is not to be lost among empty panels.
    m_map->setVisible(!state().report().isImported());
    m_map->setRecord(m_tensor.value(), m_record);
    showCharts();
    Q_EMIT tensorShown(m_isInFull);
}

void TensorView::showHeading() {
    const Report& report = state().report();
    const Detail& detail =
        *(report.reference && m_record->reference.storage ? m_record->reference : m_record->candidates[m_shown.front()])
             .detail;
    std::vector<std::string> facts{m_record->shape ? shapeText(*m_record->shape)
                                   : m_record->elements() > 0
                                       ? counted(static_cast<size_t>(m_record->elements()), "weight")
                                       : "shape unknown"};
    if (m_record->reference.storage)
        facts.push_back(m_record->reference.storage->format + " in the reference");
    if (detail.isExhaustive && !detail.values.counts.empty())
        facts.push_back(concat("from ", shortNumber(detail.values.low), " to ", shortNumber(detail.values.high)));
    if (const std::optional<Sums>& sums = m_record->candidates[m_shown.front()].sums; sums && sums->count > 0)
        facts.push_back("RMS " + shortNumber(std::sqrt(sums->referenceSquared / static_cast<double>(sums->count))));
    if (!detail.values.counts.empty() && !detail.isExhaustive)
        facts.emplace_back("histograms and p99 from a sample");
    m_name->setText(qs(m_record->name));
    m_shape->setText(qs(join(facts, " · ")));
    for (size_t i = 0; i < m_results.size(); ++i) {
        m_results[i]->setVisible(i < m_shown.size());
        if (i < m_shown.size())
            m_results[i]->setText(resultText(report, *m_record, m_shown[i]));
    }
}

void TensorView::showCharts() {
    if (!m_record)
        return;
    const TensorSubject subject{state().report(), *m_record, m_shown};
    if (m_logAxis->isEnabled()) {
        m_values->setFigure(valuesFigure(subject, m_logAxis->isChecked()));
        m_errors->setFigure(errorsFigure(subject, m_logAxis->isChecked()));
        m_codes->setFigure(codesFigure(subject, m_logAxis->isChecked()));
        const auto isWorthItsRoom = [&](const PlotPanel* plot) {
            return !subject.report.isImported() || !plot->view().figure().panels.empty();
        };
        m_errors->setVisible(subject.report.reference && isWorthItsRoom(m_errors));
        m_codes->setVisible(isWorthItsRoom(m_codes));
        m_values->setVisible(isWorthItsRoom(m_values) || (m_errors->isHidden() && m_codes->isHidden()));
    } else {
        m_rows->setFigure(rowProfileFigure(subject));
        m_columns->setFigure(columnProfileFigure(subject));
        m_importance->setVisible(!state().report().importanceFile.empty());
        m_importance->setFigure(importanceFigure(subject));
    }
}

void TensorView::listLargestErrors() {
    const Report& report = state().report();
    m_largestPane->setVisible(report.reference.has_value());
    m_largestTitle->setText(report.isDifference() ? tr("Largest differences") : tr("Largest errors"));
    m_largest->setEmptyText(qs(whyNoError(report, m_record->candidates[m_shown.front()])));
    std::vector<std::pair<WeightError, QString>> errors;
    for (const CandidateId candidate : m_shown) {
        for (const WeightError& error : m_record->candidates[candidate].detail->largestErrors)
            errors.emplace_back(error, m_shown.size() == 1 ? "" : candidate == m_shown.front() ? "A  " : "B  ");
    }
    std::ranges::stable_sort(errors, std::greater<>(), [](const auto& item) { return item.first.magnitude(); });
    m_listed.clear();
    for (const auto& [error, model] : errors)
        m_listed.push_back(error);
    const QList<ListColumn> columns{
        {tr("Row, column"), false, tr("Click a row to zoom in on its weight")},
        {report.isDifference() ? tr("B − A") : tr("Error"), true, tr("Candidate minus reference")}};
    m_largest->rows().setRows(columns, errors.size(), [errors](size_t row, int column) {
        const auto& [error, model] = errors[row];
        return ListCell{.text = column == 0 ? model + qs(concat(error.row, ", ", error.col))
                                            : qs(shortNumber(error.candidate - error.reference)),
                        .toolTip =
                            qs(concat(shortNumber(error.reference, 5), " became ", shortNumber(error.candidate, 5)))};
    });
}

} // namespace ql
