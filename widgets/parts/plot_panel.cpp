#include "widgets/parts/plot_panel.h"

#include "engine/core/text.h"
#include "engine/figures/figure_csv.h"
#include "widgets/models/descriptions.h"
#include "widgets/parts/controls.h"
#include "widgets/parts/file_pickers.h"
#include "widgets/plots/figure_export.h"
#include "widgets/qt_text.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>
#include <QScrollArea>
#include <QToolButton>
#include <QToolTip>

namespace ql {

PlotPanel::PlotPanel(const QString& name, ViewState& state, QWidget* parent)
    : QWidget(parent), m_state(state), m_title(new ElidedLabel), m_view(new FigureView) {
    setObjectName(name);
    auto* menu = new QMenu;
    menu->addAction(tr("&Copy image"), this,
                    [this] { QGuiApplication::clipboard()->setImage(figureImage(m_view->figure())); });
    menu->addSeparator();
    menu->addAction(tr("&PNG…"), this, [this] { exportAs("png"); });
    menu->addAction(tr("&SVG…"), this, [this] { exportAs("svg"); });
    menu->addAction(tr("PD&F…"), this, [this] { exportAs("pdf"); });
    menu->addAction(tr("&Data as CSV…"), this, [this] { exportAs("csv"); });
    m_exportButton = makeMenuButton("export", tr("Export"), menu);
    m_view->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(m_view, &QWidget::customContextMenuRequested, this, [this, menu](QPoint position) {
        if (m_exportButton->isEnabled())
            menu->popup(m_view->mapToGlobal(position));
    });

    auto* scroller = new QScrollArea;
    scroller->setWidget(m_view);
    scroller->setWidgetResizable(true);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setFocusPolicy(Qt::NoFocus);
    QWidget* titleRow = makeRow({m_title->bold(), nullptr, m_exportButton});
    m_titleRow = qobject_cast<QHBoxLayout*>(titleRow->layout());
    fillWith(this, makeColumn({titleRow, scroller}, 1));

    connect(m_view, &FigureView::toolTipWanted, this, &PlotPanel::showToolTip);
    connect(m_view, &FigureView::clicked, this, [this](const FigureHit& hit) {
        if (const auto tensor = hit.tensor())
            m_state.select(*tensor);
        else if (const std::optional<CandidateId> candidate = hit.candidate())
            Q_EMIT m_state.candidateWanted(*candidate,
                                           QGuiApplication::keyboardModifiers() == Qt::ShiftModifier ? 1 : 0);
    });
    connect(m_view, &FigureView::doubleClicked, this, [this](const FigureHit& hit) {
        if (const auto tensor = hit.tensor())
            m_state.open(*tensor);
    });
}

void PlotPanel::addControl(QWidget* control) {
    m_titleRow->insertWidget(m_titleRow->count() - 1, control);
}

void PlotPanel::setFigure(Figure figure) {
    m_title->setText(qs(figure.title));
    m_exportButton->setEnabled(!figure.panels.empty());
    m_view->setFigure(std::move(figure));
}

void PlotPanel::exportAs(const QString& suffix) {
    const Figure& shown = m_view->figure();
    pickOutputFile(this, tr("Export the plot"), qs(shown.name) + u'.' + suffix,
                   [this, suffix, figure = shown](const std::filesystem::path& path) {
                       const std::optional<PlotFormat> format = plotFormatNamed(suffix.toStdString());
                       m_state.backend().save(
                           {{path, format ? renderFigure(figure, *format) : [figure] { return figureCsv(figure); }}});
                   });
}

void PlotPanel::showToolTip(const FigureHit& hit, QPoint globalPosition) {
    const Panel& panel = m_view->figure().panels[hit.panel];
    QStringList lines;
    if (hit.cell != nullptr && !hit.cell->items.empty()) {
        if (hit.cell->items.size() > 1)
            lines << tr("The first of %1 layers:").arg(hit.cell->items.size());
        lines << m_describeItem(hit.cell->items.front());
    } else if (hit.cell != nullptr && hit.cell->members == 0) {
        lines << (hit.cell->state == CellState::Unknown
                      ? tr("The config does not name such a layer, and the model is not open.")
                      : tr("This block has no such tensor."));
    } else if (hit.cell != nullptr && hit.cell->members > 1) {
        const bool isNumber = hit.cell->state == CellState::Value && m_view->figure().scale.value().types.empty();
        lines << qs(concat(counted(hit.cell->members, "tensor"), " together",
                           isNumber ? ": " + shortNumber(hit.cell->value, 4) : "", ". The worst:"));
    } else if (hit.series != nullptr && !hit.tensor()) {
        lines << qs(concat(hit.series->name,
                           hit.series->pointNames.empty() ? "" : ": " + hit.series->pointNames[hit.point]))
              << qs(concat(panel.x.title, ": ", shortNumber(hit.series->x[hit.point], 5)))
              << qs(concat(panel.y.title, ": ", shortNumber(hit.series->y[hit.point], 4)));
    }
    if (hit.candidate())
        lines << tr("Click to put it into A, or with Shift into B.");
    if (const auto tensor = hit.tensor(); tensor && *tensor < m_state.report().tensors.size())
        lines << describeTensor(m_state.report(), *tensor, m_state.shown(), m_state.metric())
              << tr("Double-click to open it.");
    QToolTip::showText(globalPosition, plainToolTip(lines.join(u'\n')), m_view);
}

} // namespace ql
