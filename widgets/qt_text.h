#pragma once

#include <QString>

#include <string_view>

namespace ql {

inline QString qs(std::string_view text) {
    return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

/// Qt guesses whether a tooltip is markup. This makes it wrap, and keeps names from files as text.
inline QString plainToolTip(const QString& text) {
    constexpr qsizetype kLongest = 2000;
    if (text.isEmpty())
        return {};
    const bool isLines = text.contains(u'\n') || text.size() < 90;
    return QStringLiteral("<p style='white-space:%1'>%2</p>")
        .arg(isLines && text.size() < 600 ? u"pre" : u"pre-wrap", text.left(kLongest).toHtmlEscaped());
}

/// For menus and buttons, where & marks a shortcut.
inline QString plainCaption(QString text) {
    return text.replace(u'&', QStringLiteral("&&"));
}

} // namespace ql
