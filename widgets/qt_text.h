#pragma once

#include "engine/core/text.h"

#include <QString>
#include <QStringList>

#include <string_view>

namespace ql {

inline QString qs(std::string_view text) {
    return QString::fromUtf8(QByteArrayView(text));
}

/// For plots: a control character would make an SVG invalid.
inline QString plotText(std::string_view text) {
    return qs(printable(text));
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

/// What was typed into a filter box, for containsInAnyCase().
inline std::vector<std::string> filterWords(const QString& typed) {
    std::vector<std::string> words;
    for (const QString& word : typed.split(u' ', Qt::SkipEmptyParts))
        words.push_back(lowerCase(word.toStdString()));
    return words;
}

} // namespace ql
