#include "widgets/plots/figure_canvas.h"

#include "widgets/plots/axes.h"
#include "widgets/plots/key_element.h"
#include "widgets/plots/point_names.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

/// A sheet of hundreds of experts has thin rows.
double rowsOf(const Panel& panel) {
    const auto rows = static_cast<double>(panel.y.labels.size());
    return panel.y.needsEveryLabel ? rows : std::max(std::min(rows, 8.0), rows / 10);
}

/// Text that takes whatever width it is given, instead of widening its column.
class Caption final : public QCPTextElement {
public:
    using QCPTextElement::QCPTextElement;

protected:
    [[nodiscard]] QSize minimumOuterSizeHint() const override {
        return {1, QCPTextElement::minimumOuterSizeHint().height()};
    }
};

} // namespace

FigureCanvas::FigureCanvas(QWidget* parent) : QCustomPlot(parent) {
    setAutoAddPlottableToLegend(false);
    plotLayout()->clear();
}

void FigureCanvas::setFigure(Figure figure, const PlotTheme& theme, bool withTitles) {
    clearPlottables();
    m_owned.clear();
    m_areas.clear();
    m_texts.clear();
    m_body = nullptr;
    m_isLaidOut = false;
    QCPLayoutGrid& page = *plotLayout();
    page.clear();
    m_figure = std::move(figure);
    m_theme = theme;
    m_colors = m_figure.scale ? std::optional(ColorMap(*m_figure.scale)) : std::nullopt;
    setBackground(theme.background);
    page.setRowSpacing(2);
    page.setMargins(withTitles ? QMargins(12, 10, 12, 8) : QMargins(2, 4, 2, 2));

    if (withTitles) {
        page.addElement(0, 0, makeText(m_figure.title, true, 1.3));
        page.addElement(1, 0, makeText(m_figure.subtitle, false, 1));
        page.element(1, 0)->setMargins({2, 0, 2, 10});
    }
    if (m_figure.panels.empty())
        return;
    // A heatmap of several stacks scrolls. Its key and colour bar then stay at the top, where they are seen.
    const bool isTall = heightForRows(fontMetrics().height()) > 22 * fontMetrics().height();
    auto* middle = new QCPLayoutGrid;
    const int firstFreeRow = page.rowCount();
    page.addElement(firstFreeRow + (isTall ? 1 : 0), 0, middle);
    page.addElement(firstFreeRow + (isTall ? 0 : 1), 0, new KeyElement(this, m_figure, theme));
    m_body = new QCPLayoutGrid;
    middle->addElement(0, 0, m_body);
    addPanels(*m_body);
    if (!m_figure.scale || m_figure.scale->kind == ColorScale::Kind::Categories)
        return;
    auto* side = new QCPLayoutGrid;
    middle->addElement(0, 1, side);
    auto* holder = new QCPLayoutGrid; // the bar resets its own limits
    side->addElement(0, 0, holder);
    holder->addElement(0, 0, makeColorBar(*m_figure.scale));
    if (isTall) {
        holder->setMaximumSize(QWIDGETSIZE_MAX, 16 * fontMetrics().height());
        side->addElement(1, 0, new QCPLayoutElement(this));
        side->setRowStretchFactor(0, 100);
    }
}

QCPTextElement* FigureCanvas::makeText(std::string_view text, bool isBold, double scale) {
    QFont face = font();
    face.setBold(isBold);
    face.setPointSizeF(face.pointSizeF() * scale);
    auto* element = new Caption(this, plotText(text), face);
    element->setTextColor(m_theme.text);
    element->setTextFlags(Qt::AlignLeft | Qt::AlignVCenter);
    m_texts.emplace_back(element, element->text());
    return element;
}

void FigureCanvas::addPanels(QCPLayoutGrid& body) {
    body.setRowSpacing(0);
    m_titleRows = std::ranges::any_of(m_figure.panels, [](const Panel& panel) { return !panel.title.empty(); }) ? 1 : 0;
    std::vector<QCPMarginGroup*> columns;
    for (const Panel& panel : m_figure.panels) {
        const auto column = static_cast<size_t>(panel.column);
        if (column == columns.size())
            m_owned.emplace_back(columns.emplace_back(new QCPMarginGroup(this)));
        QCPAxisRect* area = m_areas.emplace_back(makeArea(panel));
        area->setMarginGroup(QCP::msLeft, columns[column]);
        body.addElement(panel.row + m_titleRows, panel.column, area);
        if (!panel.title.empty()) {
            QCPTextElement* title = makeText(panel.title, true, 1);
            title->setAutoMargins(QCP::msLeft);
            title->setMarginGroup(QCP::msLeft, columns[column]);
            body.addElement(0, panel.column, title);
        }
        for (const Series& series : panel.series)
            addSeries(*area, panel, series);
        m_owned.push_back(std::make_unique<PanelLayer>(area, panel, m_colors, m_theme, m_highlight));
        if (std::ranges::any_of(panel.series, &Series::showsNames))
            m_owned.push_back(std::make_unique<PointNames>(area, panel, m_theme));
    }
}

QCPAxisRect* FigureCanvas::makeArea(const Panel& panel) {
    auto* area = new QCPAxisRect(this);
    area->setMinimumSize(4, 4);
    area->setMinimumMargins({6, 4, 10, 4});
    const Axis& firstY = m_figure.panels.front().y;
    const bool repeatsNeighbour = panel.column > 0 && (!panel.grid.empty() || panel.y.range == firstY.range);
    QCPAxis& x = *area->axis(QCPAxis::atBottom);
    QCPAxis& y = *area->axis(QCPAxis::atLeft);
    applyAxis(x, panel.x, m_theme);
    applyAxis(y, panel.y, m_theme, !repeatsNeighbour);
    if (panel.column > 0)
        y.setLabel({});
    if (m_figure.scale) {
        y.setRangeReversed(true);
        x.grid()->setVisible(false);
        y.grid()->setVisible(false);
    }
    if (!panel.grid.empty()) {
        x.setLabel({}); // PanelLayer puts it under the cells, which may fill only part of the width
        area->setAutoMargins(QCP::msLeft);
        area->setMargins({0, 2, 6, marginsOf(panel) - 2});
    }
    return area;
}

int FigureCanvas::marginsOf(const Panel& panel) const {
    return panel.x.title.empty() ? 8 : 2 * fontMetrics().height() + 14;
}

void FigureCanvas::addSeries(QCPAxisRect& area, const Panel& panel, const Series& series) {
    using enum Series::Style;
    const QVector<double> x(series.x.begin(), series.x.end());
    QVector<double> y(series.y.begin(), series.y.end());
    if (panel.y.isLog)
        std::ranges::replace_if(y, [](double value) { return value <= 0; }, panel.y.range.low / 2);
    QColor color = m_theme.series(series.color);
    if (series.style == Bars) {
        auto* bars = new QCPBars(area.axis(QCPAxis::atBottom), area.axis(QCPAxis::atLeft));
        bars->setBaseValue(panel.y.isLog ? panel.y.range.low / 2 : 0);
        bars->setWidth(x.size() > 32 ? 1 : 0.8);
        bars->setPen(x.size() > 32 ? QPen(color) : QPen(Qt::NoPen));
        bars->setBrush(color);
        bars->setData(x, y, true);
        return;
    }
    QCPGraph* graph = addGraph(area.axis(QCPAxis::atBottom), area.axis(QCPAxis::atLeft));
    graph->setData(x, y);
    // Qt strokes lines wider than a pixel many times slower.
    const double width = x.size() > 200 || series.style == Guide ? 1 : 1.4;
    graph->setPen(QPen(color, width, series.style == Guide ? Qt::DashLine : Qt::SolidLine));
    graph->setLineStyle(series.style == Points                              ? QCPGraph::lsNone
                        : series.style == Staircase || series.style == Area ? QCPGraph::lsStepCenter
                                                                            : QCPGraph::lsLine);
    if (series.style == Staircase || series.style == Area) {
        graph->setAntialiased(false);
        graph->setAntialiasedFill(false);
        graph->setPen(series.style == Area ? QPen(Qt::NoPen) : QPen(color, 1));
        color.setAlphaF(series.style == Area ? 0.45F : 0.1F);
        graph->setBrush(color);
    }
    if (series.style == Points || series.style == MarkedLine)
        graph->setScatterStyle(markerOf(series, m_theme));
}

QCPColorScale* FigureCanvas::makeColorBar(const ColorScale& scale) {
    QCPColorGradient gradient;
    const ColorMap colors(scale);
    for (size_t level = 0; level < ColorMap::kLevels; level += 5)
        gradient.setColorStopAt(static_cast<double>(level) / (ColorMap::kLevels - 1), colors.levels()[level]);
    auto* bar = new QCPColorScale(this);
    bar->setGradient(gradient);
    bar->setBarWidth(12);
    bar->setRangeDrag(false);
    bar->setRangeZoom(false);
    for (QCPAxis* side : bar->axis()->axisRect()->axes()) {
        side->setBasePen(Qt::NoPen);
        side->setTicks(side == bar->axis());
    }
    applyAxis(*bar->axis(), {.title = scale.title, .range = scale.range, .isLog = scale.isLog}, m_theme);
    bar->axis()->grid()->setVisible(false);
    bar->setMinimumMargins({2, m_titleRows * (fontMetrics().height() + 4) + 4, 0, fontMetrics().height()});
    return bar;
}

void FigureCanvas::setRanges(Range x, Range y) {
    for (size_t i = 0; i < m_areas.size(); ++i) {
        m_figure.panels[i].x.range = x;
        m_figure.panels[i].y.range = y;
        m_areas[i]->axis(QCPAxis::atBottom)->setRange(x.low, x.high);
        m_areas[i]->axis(QCPAxis::atLeft)->setRange(y.low, y.high);
    }
}

int FigureCanvas::heightForRows(int rowHeight) const {
    double height = 0;
    for (const Panel& panel : m_figure.panels)
        height += panel.column == 0 && !panel.grid.empty() ? rowsOf(panel) * rowHeight + marginsOf(panel) : 0;
    return height > 0 ? qCeil(height) + 3 * fontMetrics().height() : 0;
}

void FigureCanvas::ensureLayout() {
    if (!m_isLaidOut)
        updateLayout();
}

// Ticks depend on the room that the axes get, and the room on the ticks' labels, so the layout takes a few rounds.
void FigureCanvas::updateLayout() {
    m_isLaidOut = true;
    QCustomPlot::updateLayout();
    if (m_body == nullptr)
        return;
    QCustomPlot::updateLayout();
    // Stretch factors divide outer sizes. These make the insides equal: columns in width, and heatmap rows in height.
    double freeWidth = m_body->rect().width();
    double freeHeight = m_body->rect().height() - m_titleRows * (fontMetrics().height() + 4);
    double rows = 0;
    const auto sideMargins = [this](size_t i) { return m_areas[i]->margins().left() + m_areas[i]->margins().right(); };
    for (size_t i = 0; i < m_areas.size(); ++i) {
        const Panel& panel = m_figure.panels[i];
        freeWidth -= panel.row == 0 ? sideMargins(i) : 0;
        freeHeight -= panel.column == 0 ? marginsOf(panel) : 0;
        rows += panel.column == 0 ? rowsOf(panel) : 0;
    }
    for (size_t i = 0; i < m_areas.size(); ++i) {
        const Panel& panel = m_figure.panels[i];
        m_body->setColumnStretchFactor(panel.column, std::max(1.0, freeWidth / m_body->columnCount()) + sideMargins(i));
        m_body->setRowStretchFactor(panel.row + m_titleRows,
                                    rows > 0 ? std::max(1.0, freeHeight / rows) * rowsOf(panel) + marginsOf(panel)
                                             : height());
    }
    QCustomPlot::updateLayout();
    for (const auto& [element, text] : m_texts)
        element->setText(QFontMetrics(element->font()).elidedText(text, Qt::ElideMiddle, element->rect().width()));
}

} // namespace ql
