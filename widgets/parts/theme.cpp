#include "widgets/parts/theme.h"

#include <QApplication>
#include <QPalette>
#include <QStyle>
#include <QToolTip>

namespace ql {
namespace {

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
    palette.setColor(QPalette::Highlight, pick(0x2f6fc0, 0x3d74bd));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, pick(0x1f5fb0, 0x7db1f5));
    return palette;
}

} // namespace

void applyTheme(const QString& name) {
    // Qt 6.4 has no call for the desktop's colour scheme, but its first palette follows it.
    static const bool desktopIsDark = QApplication::palette().color(QPalette::Window).lightness() < 128;
    if (QApplication::style()->name() != u"fusion")
        QApplication::setStyle(QStringLiteral("Fusion"));
    const QPalette palette = makePalette(name == u"dark" || (name != u"light" && desktopIsDark));
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

} // namespace ql
