#include "engine/overrides/narrowing.h"

#include "engine/core/pattern.h"

#include <QRegularExpression>

namespace ql {

std::vector<std::string> narrowerReadings(std::string_view pattern) {
    // A run of digits in any spelling, after a dot or at the start of an alternative.
    static const QRegularExpression number(R"((?<=[.(|:])((?:(?:\d|\\d|\[[\d\-]+\])(?:[?+*]|\{[\d,]+\})?)++))");
    static const QRegularExpression continuedAfterGroup(R"(\)[?*+]?(\d|\\d|\[\d))");
    static const QRegularExpression lastWord(R"(((?<!\\)[A-Za-z])(\.\*)?$)");
    const QString source = QString::fromUtf8(QByteArrayView(pattern));
    std::vector<std::string> readings;
    for (const QString& reading :
         {source.contains(continuedAfterGroup) ? source : QString(source).replace(number, R"(\1(?![0-9]))"),
          QString(source).replace(lastWord, R"(\1(?![A-Za-z0-9_]))")}) {
        if (reading != source && Pattern(reading.toStdString()).problem().empty())
            readings.push_back(reading.toStdString());
    }
    return readings;
}

} // namespace ql
