#include "widgets/plots/point_names.h"

#include "widgets/qt_text.h"

#include <ranges>

namespace ql {
namespace {

/// Where a name of `size` may go, from the best to the worst: around the marker, and then further and further away.
std::vector<QRectF> placesAround(const QRectF& marker, QSizeF size, bool mayGoFar) {
    constexpr std::array<QPoint, 8> kDirections{{{1, 0}, {1, -1}, {1, 1}, {-1, 0}, {-1, 1}, {-1, -1}, {0, -1}, {0, 1}}};
    std::vector<QRectF> places;
    for (const double gap : {2, 12, 20, 30, 45, 60, 80, 100, 130, 160}) {
        const QSizeF reach = (marker.size() + size) / 2 + QSizeF(gap, gap - 2);
        for (const QPoint direction : kDirections) {
            QRectF& place = places.emplace_back(QPointF(), size);
            place.moveCenter(marker.center() + QPointF(direction.x() * reach.width(), direction.y() * reach.height()));
        }
        if (!mayGoFar)
            break;
    }
    return places;
}

} // namespace

QRectF PointNames::markerOf(const Series& series, size_t point) const {
    constexpr double kRadius = 5;
    const double x = m_area->axis(QCPAxis::atBottom)->coordToPixel(series.x[point]);
    const double y = m_area->axis(QCPAxis::atLeft)->coordToPixel(m_panel.shownY(series, point));
    return {x - kRadius, y - kRadius, 2 * kRadius, 2 * kRadius};
}

std::vector<size_t> PointNames::pileAt(const Series& series, const QRectF& marker) const {
    std::vector<size_t> pile;
    for (size_t point = 0; point < series.x.size(); ++point) {
        if (marker.contains(markerOf(series, point).center()))
            pile.push_back(point);
    }
    return pile;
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
    font.setPointSizeF((m_panel.title.empty() ? 0.95 : 0.85) * font.pointSizeF());
    painter->setFont(font);
    const QFontMetricsF metrics(font);
    for (const Series& series : m_panel.series | std::views::reverse) {
        const QColor color = series.ink == Ink::Neutral ? m_theme.faint(0.7F) : m_theme.ink(series.ink);
        for (size_t point = 0; series.labels != Series::Labels::None && point < series.x.size(); ++point) {
            const QRectF marker = markerOf(series, point);
            // Points that lie on each other share the name of the first, unless each must have its own.
            const std::vector<size_t> pile =
                series.labels == Series::Labels::EveryPoint ? std::vector{point} : pileAt(series, marker);
            if (pile.empty() || pile.front() != point)
                continue;
            const QString name = plotText(series.pointNames[point]) +
                                 (pile.size() > 1 ? tr(" and %1 more").arg(pile.size() - 1) : QString());
            const std::vector<QRectF> places =
                placesAround(marker, {metrics.horizontalAdvance(name) + 2, metrics.height()},
                             series.labels == Series::Labels::EveryPoint);
            const auto place = std::ranges::find_if(places, isFree);
            if (place == places.end())
                continue;
            const QPointF nearest(std::clamp(marker.center().x(), place->left(), place->right()),
                                  std::clamp(marker.center().y(), place->top(), place->bottom()));
            if (const QLineF leader(marker.center(), nearest); leader.length() > 0.9 * marker.width()) {
                painter->setPen(QPen(color, 0.6));
                painter->drawLine(leader);
            }
            painter->setPen(color);
            painter->drawText(*place, Qt::AlignCenter | Qt::TextDontClip, name);
            taken.push_back(*place);
        }
    }
}

} // namespace ql
