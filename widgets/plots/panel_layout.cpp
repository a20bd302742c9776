#include "widgets/plots/panel_layout.h"

#include "widgets/plots/panel_placement.h"
#include "widgets/qt_text.h"

namespace ql {

namespace {

/// In two lines if it is longer than its axis, broken as near to its middle as it can be.
QString fitted(QString title, const QFontMetrics& metrics, int room) {
    if (metrics.horizontalAdvance(title) <= room)
        return title;
    const qsizetype middle = title.size() / 2;
    for (qsizetype distance = 0; distance < middle; ++distance) {
        for (const qsizetype place : {middle - distance, middle + distance}) {
            if (title[place] == u' ' || title[place] == u'-')
                return title.insert(place + 1, u'\n');
        }
    }
    return title;
}

} // namespace

void PanelLayout::addArea(QCPAxisRect* area) {
    addElement(area, QRectF());
    m_areas.push_back(area);
}

void PanelLayout::updateLayout() {
    const Placement placement = placePanels(m_figure, mParentPlot->fontMetrics(), rect().size(), m_leastRowHeight);
    m_titleEnds.clear();
    for (size_t i = 0; i < m_areas.size(); ++i) {
        const PanelPlace& place = placement.panels[i];
        const Panel& panel = m_figure.panels[i];
        m_areas[i]->setOuterRect(place.rect.translated(rect().topLeft()));
        m_titleEnds.push_back(m_areas[i]->outerRect().left() + place.titleWidth);
        QCPAxis& y = *m_areas[i]->axis(QCPAxis::atLeft);
        const QFontMetrics metrics = mParentPlot->fontMetrics();
        const int room = m_areas[i]->height() + metrics.height();
        y.setLabel(place.namesItsRows ? fitted(plotText(panel.y.title), metrics, room) : QString());
        y.setTickLabels(place.namesItsRows || panel.grid.empty());
    }
}

void PanelLayout::draw(QCPPainter* painter) {
    QFont bold = mParentPlot->font();
    bold.setBold(true);
    const QFontMetrics metrics(bold);
    painter->setFont(bold);
    painter->setPen(m_theme.text);
    for (size_t i = 0; i < m_titleEnds.size(); ++i) {
        const QString title = plotText(m_figure.panels[i].title);
        const QRect area = m_areas[i]->rect();
        // A long title starts further left, over the axis.
        const int wanted = std::min(area.left(), m_titleEnds[i] - metrics.horizontalAdvance(title) - 2);
        const int left = std::max(wanted, m_areas[i]->outerRect().left());
        if (!title.isEmpty())
            painter->drawText(left, area.top() - metrics.descent() - 2,
                              metrics.elidedText(title, Qt::ElideMiddle, m_titleEnds[i] - left));
    }
}

} // namespace ql
