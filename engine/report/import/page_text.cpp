#include "engine/report/import/page_text.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <QRegularExpression>
#include <QTextStream>

namespace ql {

std::string pageText(std::string_view bytes) {
    constexpr ptrdiff_t kMaxLines = 5'000'000;
    if (std::max(std::ranges::count(bytes, '\n'), std::ranges::count(bytes, '\r')) > kMaxLines)
        throw Error(concat("it has more lines than the limit of ", kMaxLines));
    static const QRegularExpression barred(R"(^\s*\|(?:[\s:|-]*|\s?(.*?)\s?)\|\s*$)");
    QStringList lines = QTextStream(QByteArrayView(bytes).toByteArray())
                            .readAll()
                            .replace(u"\r\n"_qs, u"\n"_qs)
                            .replace(u'\r', u'\n')
                            .replace(QChar::Nbsp, u' ')
                            .split(u'\n');
    const auto isBarred = [](const QString& line) { return line.startsWith(u'|'); };
    if (2 * std::ranges::count_if(lines, isBarred) > lines.size() - lines.count(QString()))
        lines.replaceInStrings(barred, u"\\1"_qs);
    return lines.join(u'\n').toStdString();
}

std::string jsonIn(std::string text) {
    size_t start = text.find('{');
    const auto startsLine = [&] {
        const size_t before = start == 0 ? std::string::npos : text.find_last_not_of(" \t", start - 1);
        return before == std::string::npos || text[before] == '\n';
    };
    while (start != std::string::npos && !startsLine())
        start = text.find('{', start + 1);
    if (start == std::string::npos)
        return {};
    std::replace_if(
        text.begin(), text.begin() + static_cast<ptrdiff_t>(start), [](char letter) { return letter != '\n'; }, ' ');
    if (const size_t end = text.rfind('}'); end != std::string::npos)
        text.resize(end + 1);
    return text;
}

} // namespace ql
