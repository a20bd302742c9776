#include "widgets/plots/figure_canvas.h"

#include "widgets/freed_in_background.h"
#include "widgets/plots/axes.h"
#include "widgets/plots/key_element.h"
#include "widgets/plots/panel_layout.h"
#include "widgets/plots/panel_placement.h"
#include "widgets/plots/point_names.h"
#include "widgets/plots/series_drawing.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

constexpr int kRowSpacing = 2;

class Caption final : public WrappingElement {
public:
    Caption(QCustomPlot* plot, std::string_view text, const QFont& font, const QColor& color)
        : WrappingElement(plot), m_text(plotText(text).left(kLongest)), m_font(font), m_color(color) {}

    [[nodiscard]] int heightAt(int width) const override {
        return QFontMetrics(m_font).boundingRect(QRect(0, 0, width, 0), Qt::TextWordWrap, m_text).height() + 4;
    }

protected:
    void draw(QCPPainter* painter) override {
        painter->setFont(m_font);
        painter->setPen(m_color);
        painter->drawText(mOuterRect, Qt::TextWordWrap, m_text);
    }

private:
    static constexpr qsizetype kLongest = 600;

    QString m_text;
    QFont m_font;
    QColor m_color;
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
    m_isLaidOut = false;
    QCPLayoutGrid& page = *plotLayout();
    page.clear();
    freedInBackground(std::make_shared<Figure>(std::exchange(m_figure, std::move(figure))));
    m_theme = theme;
    m_colors = m_figure.scale ? std::optional(ColorMap(*m_figure.scale, theme)) : std::nullopt;
    // A picture of one or two models has room to spare, which the window and a grid of many have not.
    m_leastRowHeight = fontMetrics().height() * (withTitles && m_figure.columnCount() <= 2 ? 3 : 2) / 2;
    setBackground(theme.background);
    page.setRowSpacing(kRowSpacing);
    page.setMargins(withTitles ? QMargins(12, 10, 12, 8) : QMargins(2, 4, 2, 2));

    const auto append = [&page](QCPLayoutElement* element) { page.addElement(page.rowCount(), 0, element); };
    const auto appendText = [&](WrappingElement* element) {
        m_texts.push_back(element);
        append(element);
    };
    if (withTitles) {
        QFont large = font();
        large.setBold(true);
        large.setPointSizeF(large.pointSizeF() * 1.3);
        appendText(new Caption(this, m_figure.title, large, theme.text));
        appendText(new Caption(this, m_figure.subtitle, font(), theme.faint(0.8F)));
    }
    if (m_figure.panels.empty())
        return;
    // A heatmap may scroll, and so has its key at the top, where it is seen.
    const bool isHeatmap = !m_figure.panels.front().grid.empty();
    if (isHeatmap)
        appendText(new KeyElement(this, m_figure, theme));
    auto* middle = new QCPLayoutGrid;
    append(middle);
    if (!isHeatmap)
        appendText(new KeyElement(this, m_figure, theme));
    middle->setColumnSpacing(0);
    QCPLayoutElement* panels = makePanels();
    middle->addElement(0, 0, panels);
    panels->setLayer(QStringLiteral("axes")); // a layout is on none, and would not get to write its titles
    if (colorBarWidth() > 0)
        addColorBar(*middle, m_figure.scale.value());
}

QCPLayoutElement* FigureCanvas::makePanels() {
    auto* layout = new PanelLayout(m_figure, m_theme, m_leastRowHeight);
    auto* leftMargins = new QCPMarginGroup(this);
    m_owned.emplace_back(leftMargins);
    for (const Panel& panel : m_figure.panels) {
        QCPAxisRect* area = m_areas.emplace_back(makeArea(panel));
        layout->addArea(area);
        area->setMarginGroup(QCP::msLeft, leftMargins);
        for (const Series& series : panel.series)
            addSeries(*area, panel, series, m_theme);
        m_owned.push_back(std::make_unique<PanelLayer>(area, panel, m_colors, m_theme, m_highlight));
        if (std::ranges::any_of(panel.series, [](const Series& own) { return own.labels != Series::Labels::None; }))
            m_owned.push_back(std::make_unique<PointNames>(area, panel, m_theme));
    }
    return layout;
}

QCPAxisRect* FigureCanvas::makeArea(const Panel& panel) {
    auto* area = new QCPAxisRect(this);
    area->setMinimumSize(4, 4);
    QCPAxis& x = *area->axis(QCPAxis::atBottom);
    QCPAxis& y = *area->axis(QCPAxis::atLeft);
    applyAxis(x, panel.x, m_theme);
    applyAxis(y, panel.y, m_theme);
    if (m_figure.scale) {
        y.setRangeReversed(true);
        x.grid()->setVisible(false);
        y.grid()->setVisible(false);
    }
    if (panel.grid.empty()) {
        const int top = panel.title.empty() ? fontMetrics().height() / 2 : titleHeight(fontMetrics()) + 4;
        area->setMinimumMargins({6, top, 14, 4});
    } else { // placePanels() has left room around the cells
        area->setAutoMargins(QCP::msNone);
        area->setMargins({});
    }
    return area;
}

int FigureCanvas::colorBarWidth() const {
    if (!m_figure.scale || m_figure.scale->kind == ColorScale::Kind::Types)
        return 0;
    const QString usualTick = m_figure.scale->decimals == 1 ? QStringLiteral("-100") : QStringLiteral("-0.00015");
    return fontMetrics().horizontalAdvance(usualTick) + fontMetrics().height() + 28;
}

void FigureCanvas::addColorBar(QCPLayoutGrid& beside, const ColorScale& scale) {
    QCPColorGradient gradient;
    const ColorMap colors(scale, m_theme);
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
    bar->setMinimumMargins({2, titleHeight(fontMetrics()), 0, fontMetrics().height()});

    // The bar resets its own limits, so a holder has them. Beside a tall figure, it stays at the top.
    auto* holder = new QCPLayoutGrid;
    auto* side = new QCPLayoutGrid;
    beside.addElement(0, 1, side);
    side->addElement(0, 0, holder);
    side->addElement(1, 0, new QCPLayoutElement(this));
    holder->addElement(0, 0, bar);
    holder->setMaximumSize(QWIDGETSIZE_MAX, 18 * fontMetrics().height());
    side->setRowSpacing(0);
    side->setRowStretchFactor(0, 1000);
    side->setMinimumSize(colorBarWidth(), 0);
    side->setMaximumSize(colorBarWidth(), QWIDGETSIZE_MAX);
}

void FigureCanvas::setRanges(Range x, Range y) {
    for (size_t i = 0; i < m_areas.size(); ++i) {
        m_figure.panels[i].x.range = x;
        m_figure.panels[i].y.range = y;
        m_areas[i]->axis(QCPAxis::atBottom)->setRange(x.low, x.high);
        m_areas[i]->axis(QCPAxis::atLeft)->setRange(y.low, y.high);
    }
}

int FigureCanvas::leastHeightAt(int width) const {
    if (m_figure.panels.empty())
        return 0;
    const QMargins margins = plotLayout()->margins();
    const int inner = width - margins.left() - margins.right();
    const int panels = placePanels(m_figure, fontMetrics(), {inner - colorBarWidth(), 0}, m_leastRowHeight).height;
    int others = margins.top() + margins.bottom();
    for (const WrappingElement* text : m_texts)
        others += text->heightAt(inner) + kRowSpacing;
    return panels > 0 ? panels + others : 0;
}

void FigureCanvas::ensureLayout() {
    if (!m_isLaidOut)
        updateLayout();
}

// QCustomPlot would draw at once, and a change of tab resizes a plot several times over.
void FigureCanvas::resizeEvent(QResizeEvent* /*event*/) {
    setViewport(rect());
    m_isLaidOut = false;
    replot(rpQueuedReplot);
}

// Ticks depend on the room that the axes get, and a chart's room on the labels of its ticks.
void FigureCanvas::updateLayout() {
    m_isLaidOut = true;
    const bool isHeatmap = !m_figure.panels.empty() && !m_figure.panels.front().grid.empty();
    for (int round = 0; round < (isHeatmap ? 2 : 3); ++round)
        QCustomPlot::updateLayout();
}

} // namespace ql
