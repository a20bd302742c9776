#pragma once

#include "widgets/plots/colors.h"

class QFontMetricsF;
class QPainter;
class QRectF;

// How cells look, on a heatmap and in its key. States differ in pattern as well as colour.
namespace ql {

/// `valueColor` is used for CellState::Value only.
QColor fillOf(CellState state, const QColor& valueColor, const PlotTheme& theme);
/// Returns the colour that the cell was filled with.
QColor paintCell(QPainter& painter, const QRectF& rect, CellState state, const QColor& valueColor,
                 const PlotTheme& theme);
void paintOverrideMark(QPainter& painter, const QRectF& cell);
void paintTroubleMark(QPainter& painter, const QRectF& cell);

void paintCellText(QPainter& painter, const QRectF& rect, const QString& text, const QColor& fill);
/// A frame around the cell, which covers neither its colour nor its number.
void paintSelection(QPainter& painter, const QRectF& rect, const PlotTheme& theme);
/// For an ordinary number.
bool hasRoomForValue(const QFontMetricsF& metrics, QSizeF cell);
/// With as many digits as fit.
void paintCellValue(QPainter& painter, const QRectF& rect, double value, std::optional<int> decimals,
                    const QColor& fill);

} // namespace ql
