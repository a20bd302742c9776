#include "widgets/plots/severity_icon.h"

#include "widgets/plots/colors.h"

#include <QPainter>

namespace ql {

QIcon severityIcon(Severity severity) {
    constexpr int kSide = 48;
    const PlotTheme theme = PlotTheme::current();
    const QColor color = theme.ink(severity == Severity::Info ? Ink::Neutral : Ink::Worse);
    QPixmap picture(kSide, kSide);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 4.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    switch (severity) {
    case Severity::Error:
        painter.setBrush(color);
        painter.drawEllipse(5, 5, 38, 38);
        painter.setPen(QPen(theme.background, 5, Qt::SolidLine, Qt::RoundCap));
        painter.drawLines(QList<QLine>{QLine(16, 16, 32, 32), QLine(16, 32, 32, 16)});
        break;
    case Severity::Warning:
        painter.drawPolygon(QPolygon({QPoint(24, 5), QPoint(45, 42), QPoint(3, 42)}));
        painter.drawLines(QList<QLine>{QLine(24, 19, 24, 28), QLine(24, 35, 24, 36)});
        break;
    case Severity::Info:
        painter.drawEllipse(5, 5, 38, 38);
        painter.drawLines(QList<QLine>{QLine(24, 14, 24, 15), QLine(24, 23, 24, 34)});
        break;
    }
    painter.end();
    return picture;
}

} // namespace ql
