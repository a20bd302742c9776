#include "widgets/plots/cell_layers.h"

#include "widgets/plots/cell_painting.h"
#include "widgets/qt_text.h"

#include <cmath>

namespace ql {
namespace {

QRgb colorOfWeight(float value, const ColorMap& colors, QRgb failure) {
    return !std::isfinite(value) ? failure
                                 : colors(colors.scale().kind == ColorScale::Kind::Signed ? value : std::abs(value));
}

void drawSharp(QPainter& painter, const QRectF& target, const QImage& image) {
    // SVG viewers would blur a small bitmap as they enlarge it.
    const QPaintEngine::Type engine = painter.paintEngine()->type();
    const bool isVector = engine == QPaintEngine::SVG || engine == QPaintEngine::Pdf;
    const int factor = isVector ? std::max(1, 1200 / std::max(image.width(), image.height())) : 1;
    painter.drawImage(target, image.scaled(image.size() * factor));
}

/// What each type's cells say: its name if all names fit `width`, or else its bits if those do.
QStringList typeCaptions(const ColorScale& scale, const QFontMetricsF& metrics, double width) {
    const bool namesFit = std::ranges::all_of(scale.types, [&](const StorageType& type) {
        return metrics.horizontalAdvance(plotText(type.name)) + 6 <= width;
    });
    QStringList captions;
    for (const StorageType& type : scale.types) {
        const QString bits = type.bits > 0 ? QString::number(type.bits) : QString();
        const QString brief = type.bits == StorageType::kMixed ? QStringLiteral("~") : bits;
        const QString caption = namesFit ? plotText(type.name) : brief;
        captions << (metrics.horizontalAdvance(caption) <= width ? caption : QString());
    }
    return captions;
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
        paintSelection(*painter, pixelsOf(*m_highlight.weight), m_theme);
}

QRectF PanelLayer::pixelsOfCell(size_t index) const {
    const auto [row, column] = std::div(static_cast<int64_t>(index), std::ssize(m_panel.x.labels));
    QRectF rect = pixelsOf({row, column, 1, 1});
    // Cells differ by a pixel, so their mean size decides whether all of them have a gap.
    const auto lessGap = [](double length, double mean) { return std::max(1.0, mean > 7 ? length - 1 : length); };
    rect.setSize({lessGap(rect.width(), m_area->width() / m_panel.x.range.size()),
                  lessGap(rect.height(), m_area->height() / m_panel.y.range.size())});
    return rect;
}

void PanelLayer::drawGrid(QPainter& painter, const ColorMap& colors) const {
    constexpr size_t kMostShapes = 4000;
    if (m_panel.grid.size() > kMostShapes)
        drawDenseGrid(painter, colors);
    else if (!m_panel.grid.empty())
        drawCells(painter, colors);
    const auto selected = std::ranges::find_if(
        m_panel.grid, [&](const GridCell& cell) { return cell.members > 0 && cell.tensor == m_highlight.tensor; });
    if (selected != m_panel.grid.end())
        paintSelection(painter, pixelsOfCell(static_cast<size_t>(selected - m_panel.grid.begin())), m_theme);
}

/// Cells that are too small for any mark make a bitmap. Where several share a pixel, the worst gets it.
void PanelLayer::drawDenseGrid(QPainter& painter, const ColorMap& colors) const {
    const Extent cells{std::ssize(m_panel.y.labels), std::ssize(m_panel.x.labels)};
    const QSize size =
        QSize(static_cast<int>(cells.cols), static_cast<int>(cells.rows)).boundedTo(m_area->size()).expandedTo({1, 1});
    QImage image(size, QImage::Format_RGB32);
    const std::span pixels(reinterpret_cast<QRgb*>(image.bits()), static_cast<size_t>(size.width()) * size.height());
    std::vector<std::optional<double>> worst(pixels.size());
    std::array<QRgb, std::to_underlying(CellState::Failed) + 1> fills{};
    for (size_t state = 0; state < fills.size(); ++state)
        fills.at(state) = fillOf(static_cast<CellState>(state), {}, m_theme).rgb();

    const auto paint = [&](const GridCell& cell, size_t pixel) {
        const CellState state = cell.isTroubled ? CellState::Failed : cell.state;
        const double ofState = state >= CellState::NonFinite ? HUGE_VAL : -HUGE_VAL;
        const double ofValue = colors.scale().isReversed ? -cell.value : cell.value;
        const double badness = state == CellState::Value ? ofValue : ofState;
        if (badness <= worst[pixel])
            return;
        worst[pixel] = badness;
        const CellState shown = m_panel.dimsUnlit && !cell.isLit ? CellState::NoData : state;
        pixels[pixel] = shown == CellState::Value ? colors(cell.value) : fills.at(std::to_underlying(shown));
    };
    std::vector<int64_t> xOfColumn;
    for (int64_t column = 0; column < cells.cols; ++column)
        xOfColumn.push_back(column * size.width() / cells.cols);
    auto cell = m_panel.grid.begin();
    for (int64_t row = 0; row < cells.rows; ++row) {
        const int64_t lineStart = row * size.height() / cells.rows * size.width();
        for (const int64_t x : xOfColumn)
            paint(*cell++, static_cast<size_t>(lineStart + x));
    }
    drawSharp(painter, pixelsOf(Rect::covering(cells)), image);
}

void PanelLayer::drawCells(QPainter& painter, const ColorMap& colors) const {
    // Decided once, so that either all cells have their text or none.
    const QFontMetricsF metrics = painter.fontMetrics();
    const QSizeF cellSize = pixelsOfCell(0).size();
    const bool hasRoomForText = cellSize.height() + 3 >= metrics.height();
    const bool showsValues = colors.scale().types.empty() && hasRoomForValue(metrics, cellSize);
    const QStringList captions =
        hasRoomForText ? typeCaptions(colors.scale(), metrics, cellSize.width()) : QStringList();
    QColor veil = m_theme.background;
    veil.setAlphaF(0.72F);
    for (size_t index = 0; const GridCell& cell : m_panel.grid) {
        const QRectF rect = pixelsOfCell(index++);
        const bool isValue = cell.state == CellState::Value;
        const QColor fill = paintCell(painter, rect, cell.state, isValue ? colors(cell.value) : 0, m_theme);
        if (isValue && showsValues)
            paintCellValue(painter, rect, cell.value, colors.scale().decimals, fill);
        if (cell.isOverridden && rect.height() >= 4) // a smaller cell would be all mark
            paintOverrideMark(painter, rect);
        if (const QString caption = isValue ? captions.value(static_cast<qsizetype>(cell.value)) : QString();
            !caption.isEmpty())
            paintCellText(painter, rect, caption, fill);
        if (cell.isTroubled)
            paintTroubleMark(painter, rect);
        if (m_panel.dimsUnlit && !cell.isLit)
            painter.fillRect(rect, veil);
    }
}

void PanelLayer::drawMap(QPainter& painter, const MapLayer& layer, const ColorMap& colors) const {
    const CellMap& map = *layer.map;
    const Rect cells = visibleCells(map);
    if (cells.area() == 0)
        return;
    const QRgb failure = fillOf(CellState::NonFinite, {}, m_theme).rgb();
    const auto valuesOf = [&](int64_t row) { return layer.values().data() + row * map.size().cols; };
    const QRectF target = pixelsOf({map.rect.row + cells.row * map.cell.rows, map.rect.col + cells.col * map.cell.cols,
                                    cells.rows * map.cell.rows, cells.cols * map.cell.cols});
    // Few cells are drawn as shapes: they stay sharp in an SVG, and a bitmap cannot be enlarged without limit.
    constexpr int64_t kMostShapes = 2500;
    if (cells.area() <= kMostShapes) {
        const QSizeF cellSize = pixelsOf(map.rectOfCell(cells.row, cells.col)).size();
        const bool showsValues = map.cell == Extent{1, 1} && hasRoomForValue(painter.fontMetrics(), cellSize);
        for (int64_t row = cells.row; row < cells.endRow(); ++row) {
            for (int64_t col = cells.col; col < cells.endCol(); ++col) {
                const QRectF rect = pixelsOf(map.rectOfCell(row, col));
                const QColor fill(colorOfWeight(valuesOf(row)[col], colors, failure));
                painter.fillRect(rect & QRectF(m_area->rect()), fill);
                if (showsValues)
                    paintCellValue(painter, rect, valuesOf(row)[col], colors.scale().decimals, fill);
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
    drawSharp(painter, target, image);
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
