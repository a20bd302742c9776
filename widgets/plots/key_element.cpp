#include "widgets/plots/key_element.h"

#include "widgets/plots/cell_painting.h"
#include "widgets/plots/series_drawing.h"
#include "widgets/qt_text.h"

#include <set>

namespace ql {
namespace {

constexpr int kSwatchWidth = 18;
constexpr int kGap = 5;
constexpr int kSideMargin = 8;
constexpr int kWidestName = 360;
constexpr size_t kMaxItems = 60;

} // namespace

KeyElement::KeyElement(QCustomPlot* plot, const Figure& figure, const PlotTheme& theme)
    : WrappingElement(plot), m_theme(theme) {
    if (figure.scale)
        addCells(figure, *figure.scale);
    for (const Panel& panel : figure.panels) {
        for (const Series& series : panel.series)
            addSeries(series);
    }
}

void KeyElement::add(std::string_view name, std::function<void(QCPPainter&, const QRectF&)> paintSwatch) {
    const QString shown = QFontMetrics(mParentPlot->font()).elidedText(plotText(name), Qt::ElideMiddle, kWidestName);
    if (m_items.size() < kMaxItems && std::ranges::find(m_items, shown, &Item::name) == m_items.end())
        m_items.push_back({shown, std::move(paintSwatch)});
}

void KeyElement::addCells(const Figure& figure, const ColorScale& scale) {
    const auto addColor = [this](std::string_view name, const QColor& color) {
        add(name, [color](QPainter& painter, const QRectF& rect) { painter.fillRect(rect, color); });
    };
    for (const StorageType& type : scale.types)
        addColor(type.name, colorOfType(type));
    if (scale.kind == ColorScale::Kind::BetterOrWorse) {
        addColor("more error", m_theme.ink(Ink::Worse));
        addColor("less error", m_theme.ink(Ink::Better));
    }
    std::set<CellState> states;
    bool hasOverrides = false;
    bool hasTroubles = false;
    for (const Panel& panel : figure.panels) {
        for (const GridCell& cell : panel.grid) {
            if (cell.state != CellState::Value)
                states.insert(cell.state);
            hasOverrides |= cell.isOverridden;
            hasTroubles |= cell.isTroubled;
        }
    }

    for (const CellState state : states)
        add(cellStateName(state),
            [this, state](QPainter& painter, const QRectF& rect) { paintCell(painter, rect, state, {}, m_theme); });
    const auto addMark = [this](const std::string& name, void (*paint)(QPainter&, const QRectF&)) {
        add(name, [this, paint](QPainter& painter, const QRectF& rect) {
            painter.fillRect(rect, m_theme.faint(0.45F));
            paint(painter, rect);
        });
    };
    if (hasOverrides)
        addMark(figure.markName, paintOverrideMark);
    if (hasTroubles)
        addMark(figure.troubleName, paintTroubleMark);
}

void KeyElement::addSeries(const Series& series) {
    using enum Series::Style;
    if (!series.isInKey)
        return;
    add(series.name, [style = series.style, color = m_theme.ink(series.ink),
                      marker = markerOf(series, m_theme)](QCPPainter& painter, const QRectF& rect) {
        painter.setPen(QPen(color, 2, style == Guide ? Qt::DotLine : Qt::SolidLine));
        if (style == Area || style == Bars)
            painter.fillRect(rect, color);
        else if (style != Points)
            painter.drawLine(QLineF(rect.left(), rect.center().y(), rect.right(), rect.center().y()));
        if (style == Points || style == MarkedLine) {
            painter.setAntialiasing(true);
            marker.applyTo(&painter, color);
            marker.drawShape(&painter, rect.center());
            painter.setAntialiasing(false);
        }
    });
}

std::vector<QRect> KeyElement::placeItems(int width) const {
    const QFontMetrics metrics(mParentPlot->font());

    std::vector<QRect> places;
    QPoint next;
    for (const Item& item : m_items) {
        const QSize size(kSwatchWidth + kGap + metrics.horizontalAdvance(item.name) + 4, metrics.height() + 2);
        if (next.x() > 0 && next.x() + size.width() > width - kSideMargin)
            next = {0, next.y() + size.height()};
        places.emplace_back(next, size);
        next.rx() += size.width() + 2 * kGap;
    }
    return places;
}

int KeyElement::heightAt(int width) const {
    return m_items.empty() ? 1 : placeItems(width).back().bottom() + 4;
}

void KeyElement::draw(QCPPainter* painter) {
    const std::vector<QRect> places = placeItems(mOuterRect.width());
    painter->setFont(mParentPlot->font());
    for (size_t i = 0; i < places.size(); ++i) {
        const QRect place = places[i].translated(mOuterRect.left() + kSideMargin, mOuterRect.top());
        m_items[i].paintSwatch(*painter, QRectF(place.left(), place.top() + 2, kSwatchWidth, place.height() - 4));
        painter->setPen(m_theme.text);
        painter->drawText(place.adjusted(kSwatchWidth + kGap, 0, 0, 0), Qt::AlignVCenter | Qt::TextDontClip,
                          m_items[i].name);
    }
}

} // namespace ql
