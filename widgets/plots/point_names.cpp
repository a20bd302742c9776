#include "widgets/plots/point_names.h"

#include "widgets/qt_text.h"

#include <ranges>

namespace ql {
namespace {

/// Around a marker, from the best to the worst.
std::array<QRectF, 6> placesBeside(const QRectF& marker, QSizeF size) {
    const double left = marker.left() - size.width() - 1;
    const double right = marker.right() + 1;
    const double level = marker.center().y() - size.height() / 2;
    const double above = marker.top() - size.height();
    return {QRectF({right, level}, size),          QRectF({right, above}, size),           QRectF({left, level}, size),
            QRectF({left, marker.bottom()}, size), QRectF({right, marker.bottom()}, size), QRectF({left, above}, size)};
}

} // namespace

QRectF PointNames::markerOf(const Series& series, size_t point) const {
    constexpr double kRadius = 4;
    const double x = m_area->axis(QCPAxis::atBottom)->coordToPixel(series.x[point]);
    const double y = m_area->axis(QCPAxis::atLeft)->coordToPixel(series.y[point]);
    return {x - kRadius, y - kRadius, 2 * kRadius, 2 * kRadius};
}

void PointNames::draw(QCPPainter* painter) {
    std::vector<QRectF> taken;
    for (const Series& series : m_panel.series) {
        for (size_t point = 0; series.style == Series::Style::Points && point < series.x.size(); ++point)
            taken.push_back(markerOf(series, point));
    }
    const auto isFree = [&](const QRectF& place) {
        return QRectF(m_area->rect()).contains(place) &&
               std::ranges::none_of(taken, [&](const QRectF& other) { return other.intersects(place); });
    };
    QFont font = parentPlot()->font();
    font.setPointSizeF(0.85 * font.pointSizeF());
    painter->setFont(font);
    const QFontMetricsF metrics(font);
    for (const Series& series : m_panel.series | std::views::reverse) {
        painter->setPen(series.color == Series::kNeutral ? m_theme.faint(0.8F) : m_theme.series(series.color));
        for (size_t point = 0; series.showsNames && point < series.x.size(); ++point) {
            const QString name = plotText(series.pointNames[point]);
            const auto places =
                placesBeside(markerOf(series, point), {metrics.horizontalAdvance(name) + 2, metrics.ascent()});
            if (const auto* place = std::ranges::find_if(places, isFree); place != places.end()) {
                painter->drawText(*place, Qt::AlignCenter | Qt::TextDontClip, name);
                taken.push_back(*place);
            }
        }
    }
}

} // namespace ql
