#include "engine/tokenizer/text_pattern.h"

#include "engine/core/text.h"
#include "engine/tokenizer/characters.h"

#include <QRegularExpression>

#include <algorithm>

namespace ql {
namespace {

QString toQString(std::string_view text) {
    return QStringView(toUtf16(text)).toString();
}

/// Both engines accept these with different meanings: an intersection of classes, {,n}, {n,m}+, \h and the flag m.
void refuseOtherDialect(const QString& expression, const Setting& origin) {
    static const QRegularExpression differing(R"(&&|\{,\d|\{\d+,?\d*\}\+|(?<!\\)\\[hH]|\(\?[ix]*m)");
    const QRegularExpressionMatch found = differing.match(expression);
    if (found.hasMatch())
        throw origin.error(concat("uses ", quotedExcerpt(found.captured().toStdString()), ", which is not supported"),
                           Error::Kind::Unsupported);
}

/// The text as PCRE2 must see it. It takes the Mongolian vowel separator for a space, which Unicode no longer does, so
/// another invisible character stands in for it.
QString subjectOf(std::string_view text) {
    return toQString(text).replace(u'\u180E', u'\u2060');
}

/// Walks through UTF-8 text by positions that count UTF-16 units, as Qt's do.
class Utf8Cursor {
public:
    explicit Utf8Cursor(std::string_view text) : m_rest(text) {}

    std::string_view takeUpTo(qsizetype position) {
        const std::string_view before = m_rest;
        while (m_position < position && !m_rest.empty()) {
            const Character character = firstCharacterOf(m_rest);
            m_position += QChar::requiresSurrogates(character.code) ? 2 : 1;
            m_rest.remove_prefix(character.byteCount);
        }
        return before.substr(0, before.size() - m_rest.size());
    }
    [[nodiscard]] std::string_view rest() const { return m_rest; }

private:
    std::string_view m_rest;
    qsizetype m_position = 0;
};

} // namespace

struct TextPattern::Compiled {
    Compiled(const QString& expression, const Setting& origin)
        // In Oniguruma, ^ and $ always match at each line.
        : regex(expression, QRegularExpression::UseUnicodePropertiesOption | QRegularExpression::MultilineOption),
          givingUp(origin.error("takes too many steps to search this text")) {
        if (!regex.isValid())
            throw origin.error("is not a valid pattern: " + regex.errorString().toStdString());
    }

    QRegularExpression regex;
    Error givingUp;
};

TextPattern TextPattern::ofRegex(std::string_view expression, const Setting& origin) {
    const QString text = toQString(expression);
    refuseOtherDialect(text, origin);
    return TextPattern(std::make_shared<const Compiled>(text, origin));
}

TextPattern TextPattern::ofLiteral(std::string_view literal, const Setting& origin) {
    return TextPattern(std::make_shared<const Compiled>(QRegularExpression::escape(toQString(literal)), origin));
}

std::vector<TextPattern::Stretch> TextPattern::stretchesOf(std::string_view text, const std::stop_token& stop) const {
    std::vector<Stretch> stretches;
    Utf8Cursor cursor(text);
    QRegularExpressionMatchIterator matches = m_compiled->regex.globalMatch(subjectOf(text));
    while (matches.hasNext()) {
        throwIfCancelled(stop);
        const QRegularExpressionMatch match = matches.next();
        const std::string_view between = cursor.takeUpTo(match.capturedStart());
        const std::string_view matched = cursor.takeUpTo(match.capturedEnd());
        if (!between.empty())
            stretches.push_back({between, false});
        // Oniguruma reports no empty match where the last one ended.
        if (!matched.empty() || stretches.empty() || !stretches.back().isMatch)
            stretches.push_back({matched, true});
    }
    if (!matches.isValid())
        throw Error(m_compiled->givingUp);
    if (!cursor.rest().empty())
        stretches.push_back({cursor.rest(), false});
    return stretches;
}

} // namespace ql
