#include "widgets/parts/theme.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <QTableView>
#include <QToolTip>

namespace ql {
namespace {

/// Fusion outlines check boxes and menus in a colour darker than the window, which cannot be seen on a dark one.
class Style final : public QProxyStyle {
public:
    Style() : QProxyStyle(QStringLiteral("Fusion")) {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (element == PE_IndicatorCheckBox || element == PE_IndicatorItemViewItemCheck || element == PE_FrameMenu) {
            painter->save();
            painter->setPen(option->palette.color(QPalette::Disabled, QPalette::Text));
            painter->setBrush(Qt::NoBrush);
            painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
            painter->restore();
        }
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        if (metric == PM_MenuPanelWidth) // else it has no frame
            return 1;
        // In a table, a number would run into the text of the next column.
        const bool isTableMargin = metric == PM_FocusFrameHMargin && qobject_cast<const QTableView*>(widget) != nullptr;
        return isTableMargin || metric == PM_HeaderMargin ? 4 : QProxyStyle::pixelMetric(metric, option, widget);
    }
};

QPalette makePalette(bool isDark) {
    const auto pick = [isDark](QRgb light, QRgb dark) { return QColor(isDark ? dark : light); };
    QPalette palette(pick(0xf7f7f9, 0x3a3d43), pick(0xf1f2f4, 0x2b2d31));
    const QColor text = pick(0x1d1f23, 0xe6e7ea);
    for (const QPalette::ColorRole role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, text);
        palette.setColor(QPalette::Disabled, role, pick(0x9a9da3, 0x7b7f86));
    }
    palette.setColor(QPalette::Base, pick(0xffffff, 0x1e1f22));
    palette.setColor(QPalette::AlternateBase, pick(0xf6f7f9, 0x25272b));
    palette.setColor(QPalette::ToolTipBase, pick(0xffffff, 0x3a3d43));
    palette.setColor(QPalette::PlaceholderText, pick(0x62666d, 0xa2a6ad));
    palette.setColor(QPalette::Mid, pick(0xc6c9ce, 0x50545b));
    palette.setColor(QPalette::Highlight, pick(0x5f6775, 0x5b6372)); // not blue, which is A's
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, pick(0x1f5fb0, 0x7db1f5));
    return palette;
}

} // namespace

void applyTheme(const QString& name) {
    // Qt 6.4 has no call for the desktop's colour scheme, but its first palette follows it.
    static const bool desktopIsDark = QApplication::palette().color(QPalette::Window).lightness() < 128;
    if (dynamic_cast<Style*>(QApplication::style()) == nullptr)
        QApplication::setStyle(new Style);
    const QPalette palette = makePalette(name == u"dark" || (name != u"light" && desktopIsDark));
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

} // namespace ql
