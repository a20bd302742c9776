#include "widgets/plots/cell_painting.h"

#include "engine/core/text.h"
#include "widgets/qt_text.h"

#include <QPainter>

#include <cmath>

namespace ql {
namespace {

/// The same on every cell, whatever the theme.
constexpr QRgb kTroubleColor = 0xd5202f;

} // namespace

// A failure is in the colour of text, as no scale is.
QColor fillOf(CellState state, const QColor& valueColor, const PlotTheme& theme) {
    switch (state) {
    case CellState::Value: return valueColor;
    case CellState::Exact: return theme.faint(0.14F);
    case CellState::NoData:
    case CellState::Unpaired: return theme.faint(0.07F);
    case CellState::NonFinite:
    case CellState::Failed: return theme.text;
    default: return theme.background;
    }
}

QColor paintCell(QPainter& painter, const QRectF& rect, CellState state, const QColor& valueColor,
                 const PlotTheme& theme) {
    const QColor fill = fillOf(state, valueColor, theme);
    if (fill != theme.background)
        painter.fillRect(rect, fill);
    if (state == CellState::Value)
        return fill;
    const QPointF middle = rect.center();
    const double reach = std::min({rect.width() * 0.3, rect.height() * 0.3, 4.0});
    const auto line = [&](double x1, double y1, double x2, double y2) {
        painter.drawLine(middle + QPointF(x1, y1) * reach, middle + QPointF(x2, y2) * reach);
    };
    painter.setBrush(Qt::NoBrush);
    painter.setPen(state >= CellState::NonFinite ? QPen(theme.background, 1.6) : QPen(theme.faint(0.6F), 1));
    switch (state) {
    case CellState::Exact:
        line(-1, -0.45, 1, -0.45);
        line(-1, 0.45, 1, 0.45);
        break;
    case CellState::Absent: painter.fillRect(QRectF(middle - QPointF(1, 1), QSizeF(2, 2)), theme.faint(0.3F)); break;
    case CellState::Unknown: painter.drawText(rect, Qt::AlignCenter, QStringLiteral("?")); break;
    case CellState::NoData: line(-0.7, 0, 0.7, 0); break;
    case CellState::Pending:
        painter.setPen(QPen(theme.faint(0.3F), 1, Qt::DotLine));
        painter.drawRect(rect.adjusted(0, 0, -1, -1));
        break;
    case CellState::Unpaired: painter.drawLine(rect.bottomLeft(), rect.topRight()); break;
    case CellState::NonFinite:
        line(0, -1.2, 0, 0.2);
        line(0, 1.1, 0, 1.2);
        break;
    default: line(-1, -1, 1, 1); line(-1, 1, 1, -1);
    }
    return fill;
}

void paintOverrideMark(QPainter& painter, const QRectF& cell) {
    const double side = std::min({cell.width() * 0.4, cell.height() * 0.45, 9.0});
    const QPointF corner = cell.topRight();
    painter.setPen(QPen(QColor(0x15, 0x15, 0x18), 0.8));
    painter.setBrush(Qt::white);
    painter.drawPolygon(QPolygonF({corner, corner + QPointF(-side, 0), corner + QPointF(0, side)}).translated(-1, 0));
}

void paintTroubleMark(QPainter& painter, const QRectF& cell) {
    const double side = std::min({cell.width() * 0.55, cell.height() * 0.55, 11.0});
    const QPointF corner = cell.bottomLeft();
    painter.setPen(QPen(Qt::white, 1));
    painter.setBrush(QColor(kTroubleColor));
    painter.drawPolygon(QPolygonF({corner, corner + QPointF(side, 0), corner + QPointF(0, -side)}).translated(0, -1));
}

void paintCellText(QPainter& painter, const QRectF& rect, const QString& text, const QColor& fill) {

    painter.setPen(readableOn(fill));
    painter.drawText(rect, Qt::AlignCenter, text);
}

void paintSelection(QPainter& painter, const QRectF& rect, const PlotTheme& theme) {
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(theme.background, 1));
    painter.drawRect(rect.adjusted(-1, -1, 0, 0));
    painter.setPen(QPen(theme.text, 2, Qt::SolidLine, Qt::SquareCap, Qt::MiterJoin));
    painter.drawRect(rect.adjusted(-2, -2, 2, 2));
}

bool hasRoomForValue(const QFontMetricsF& metrics, QSizeF cell) {
    return cell.height() >= metrics.height() && cell.width() >= metrics.averageCharWidth() * 5 + 6;
}

void paintCellValue(QPainter& painter, const QRectF& rect, double value, std::optional<int> decimals,
                    const QColor& fill) {
    const QFontMetricsF metrics = painter.fontMetrics();

    for (int digits = 3; digits >= 1; --digits) {
        QString text = qs(decimals ? fixedNumber(value, *decimals) : shortNumber(value, digits)).replace("inf", "∞");
        if (text.startsWith(u'-') && std::isfinite(value) && text.toDouble() == 0)
            text.remove(0, 1);
        if (metrics.horizontalAdvance(text) + 8 <= rect.width()) {
            paintCellText(painter, rect, text, fill);
            return;
        }
    }
}

} // namespace ql
