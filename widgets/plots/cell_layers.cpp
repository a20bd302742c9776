#include "widgets/plots/cell_layers.h"

#include "widgets/plots/cell_painting.h"
#include "widgets/qt_text.h"

#include <cmath>

namespace ql {
namespace {

QRgb colorOfWeight(float value, const ColorMap& colors, QRgb failure) {
    return !std::isfinite(value) ? failure : colors(colors.isSigned() ? value : std::abs(value));
}

} // namespace

PanelLayer::PanelLayer(QCPAxisRect* area, const Panel& panel, const std::optional<ColorMap>& colors,
                       const PlotTheme& theme, const Highlight& highlight)
    : QCPLayerable(area->parentPlot()), m_area(area), m_panel(panel), m_colors(colors), m_theme(theme),
      m_highlight(highlight) {}

QRectF PanelLayer::pixelsOf(const Rect& rect) const {
    const auto corner = [this](int64_t row, int64_t col) {
        return QPointF(std::round(m_area->axis(QCPAxis::atBottom)->coordToPixel(static_cast<double>(col) - 0.5)),
                       std::round(m_area->axis(QCPAxis::atLeft)->coordToPixel(static_cast<double>(row) - 0.5)) + 1);
    };
    return {corner(rect.row, rect.col), corner(rect.endRow(), rect.endCol())};
}

Rect PanelLayer::visibleCells(const CellMap& map) const {
    const auto span = [this](QCPAxis::AxisType side, int64_t origin, int64_t cell) {
        const QCPRange range =
            (m_area->axis(side)->range() + (0.5 - static_cast<double>(origin))) / static_cast<double>(cell);
        const auto first = static_cast<int64_t>(std::floor(range.lower));
        return std::pair(first, static_cast<int64_t>(std::ceil(range.upper)) - first);
    };
    const auto [row, rows] = span(QCPAxis::atLeft, map.rect.row, map.cell.rows);
    const auto [col, cols] = span(QCPAxis::atBottom, map.rect.col, map.cell.cols);
    return Rect{row, col, rows, cols}.clippedTo(Rect::covering(map.size()));
}

void PanelLayer::draw(QCPPainter* painter) {
    QFont font = mParentPlot->font();
    if (!m_panel.placeholder.empty()) {
        painter->setFont(font);
        painter->setPen(m_theme.faint(0.65F));
        painter->drawText(m_area->rect(), Qt::AlignCenter | Qt::TextWordWrap, qs(m_panel.placeholder));
    }
    if (!m_panel.grid.empty())
        drawGridTitle(*painter);
    font.setPointSizeF(font.pointSizeF() * 0.85);
    painter->setFont(font);
    if (!m_colors) {
        drawPointHighlight(*painter);
        return;
    }
    drawGrid(*painter, *m_colors);
    painter->setClipRect(m_area->rect());
    for (const MapLayer& layer : m_panel.maps)
        drawMap(*painter, layer, *m_colors);
    if (m_highlight.weight && !m_panel.maps.empty())
        paintSelection(*painter, pixelsOf(*m_highlight.weight).adjusted(-2, -2, 2, 2));
}

void PanelLayer::drawGridTitle(QPainter& painter) const {
    painter.setFont(mParentPlot->font());
    painter.setPen(m_theme.faint(0.85F));
    const QFontMetrics metrics = painter.fontMetrics();
    const QString title = metrics.elidedText(plotText(m_panel.x.title), Qt::ElideMiddle, m_area->width());
    const double spare = pixelsOf({0, 0, 1, std::ssize(m_panel.x.labels)}).width() - metrics.horizontalAdvance(title);
    painter.drawText(
        QPointF(m_area->left() + std::max(0.0, spare / 2), m_area->bottom() + metrics.height() + metrics.ascent() + 6),
        title);
}

void PanelLayer::drawGrid(QPainter& painter, const ColorMap& colors) const {
    const auto columns = std::ssize(m_panel.x.labels);
    std::optional<QRectF> selected;
    QColor veil = m_theme.background;
    veil.setAlphaF(0.72F);
    for (int64_t i = 0; const GridCell& cell : m_panel.grid) {
        QRectF rect = pixelsOf({i / columns, i % columns, 1, 1});
        ++i;
        rect.setSize(QSizeF(rect.width() - (rect.width() > 6 ? 1 : 0), rect.height() - (rect.height() > 6 ? 1 : 0))
                         .expandedTo({1, 1}));
        const QColor fill =
            paintCell(painter, rect, cell.state, cell.state == CellState::Value ? colors(cell.value) : 0, m_theme);
        if (cell.state == CellState::Value && !colors.isCategorical())
            paintCellValue(painter, rect, cell.value, colors.decimals(), fill);
        if (cell.isOverridden && rect.height() >= 4) // a smaller cell would be all mark
            paintOverrideMark(painter, rect);
        if (!cell.text.empty())
            paintCellText(painter, rect, qs(cell.text), fill);
        if (cell.isTroubled)
            paintTroubleMark(painter, rect);
        if (m_panel.dimsUnlit && !cell.isLit)
            painter.fillRect(rect, veil);
        if (cell.members > 0 && cell.tensor == m_highlight.tensor)
            selected = rect;
    }
    if (selected)
        paintSelection(painter, *selected);
}

void PanelLayer::drawMap(QPainter& painter, const MapLayer& layer, const ColorMap& colors) const {
    const CellMap& map = *layer.map;
    const Rect cells = visibleCells(map);
    if (cells.area() == 0)
        return;
    const QRgb failure = failureColor().rgb();
    const auto valuesOf = [&](int64_t row) { return layer.values().data() + row * map.size().cols; };
    const QRectF target = pixelsOf({map.rect.row + cells.row * map.cell.rows, map.rect.col + cells.col * map.cell.cols,
                                    cells.rows * map.cell.rows, cells.cols * map.cell.cols});
    // Few cells are drawn as shapes: they stay sharp in an SVG, and a bitmap cannot be enlarged without limit.
    constexpr int64_t kMostShapes = 2500;
    if (cells.area() <= kMostShapes) {
        for (int64_t row = cells.row; row < cells.endRow(); ++row) {
            for (int64_t col = cells.col; col < cells.endCol(); ++col) {
                const QRectF rect = pixelsOf(map.rectOfCell(row, col));
                const QColor fill(colorOfWeight(valuesOf(row)[col], colors, failure));
                painter.fillRect(rect & QRectF(m_area->rect()), fill);
                if (map.cell == Extent{1, 1})
                    paintCellValue(painter, rect, valuesOf(row)[col], colors.decimals(), fill);
            }
        }
        return;
    }
    QImage image(static_cast<int>(cells.cols), static_cast<int>(cells.rows), QImage::Format_RGB32);
    for (int row = 0; row < image.height(); ++row) {
        const float* values = valuesOf(cells.row + row) + cells.col;
        std::transform(values, values + cells.cols, reinterpret_cast<QRgb*>(image.scanLine(row)),
                       [&](float value) { return colorOfWeight(value, colors, failure); });
    }
    // SVG viewers would blur a small bitmap as they enlarge it.
    if (painter.paintEngine()->type() != QPaintEngine::Raster)
        image = image.scaled(image.size() * std::max(1, 1200 / std::max(image.width(), image.height())));
    painter.drawImage(target, image);
}

void PanelLayer::drawPointHighlight(QPainter& painter) const {
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(m_theme.text, 1.5));
    painter.setBrush(Qt::NoBrush);
    for (const Series& series : m_panel.series) {
        const auto index =
            static_cast<size_t>(std::ranges::find(series.tensors, m_highlight.tensor) - series.tensors.begin());
        if (index < series.tensors.size() && std::isfinite(series.y[index])) {
            painter.drawEllipse(QPointF(m_area->axis(QCPAxis::atBottom)->coordToPixel(series.x[index]),
                                        m_area->axis(QCPAxis::atLeft)->coordToPixel(series.y[index])),
                                7, 7);
        }
    }
}

} // namespace ql
