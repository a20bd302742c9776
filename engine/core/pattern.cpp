#include "engine/core/pattern.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <QRegularExpression>

#include <chrono>

namespace ql {
namespace {

/// Rewrites the few things that Python spells differently from PCRE2, and makes invalid what only PCRE2 accepts.
QString toPcre(const QString& python) {
    static const QRegularExpression token(R"(\\u[0-9a-fA-F]{4}|\\.|\{,\d+\}|\(\?<(?![=!])|\[\^?\]?(?:\\.|[^\]\\])*\])");
    static const QString pcreOnlyEscapes = QStringLiteral("CEGHKLPQRVXceghkopz");
    QString pcre;
    qsizetype done = 0;
    for (const QRegularExpressionMatch& match : token.globalMatch(python)) {
        QString text = match.captured();
        if (text.startsWith(u"\\u") && text.size() == 6)
            text = "\\x{" + text.mid(2) + "}";
        else if (text == u"\\Z")
            text = "\\z";
        else if (text.startsWith(u'{'))
            text.insert(1, u'0');
        else if (text.startsWith(u'['))
            text = u'[' + text.mid(1).replace("[:", "[\\:"); // Python has no POSIX classes
        else if (text.startsWith(u'(') || pcreOnlyEscapes.contains(text[1]))
            text = "\\y"; // an escape that both refuse
        pcre += python.mid(done, match.capturedStart() - done) + text;
        done = match.capturedEnd();
    }
    return pcre + python.mid(done);
}

QString fromUtf8(std::string_view text) {
    return QString::fromUtf8(QByteArrayView(text));
}

} // namespace

struct Pattern::Compiled {
    QRegularExpression expression;
    QRegularExpression::MatchOption option;
    std::string problem;
    std::string source;
};

Pattern::Pattern(std::string_view source, Anchor anchor) {
    QRegularExpression expression(toPcre(fromUtf8(source)), QRegularExpression::UseUnicodePropertiesOption);
    if (anchor == Anchor::Whole && expression.isValid())
        expression.setPattern(QRegularExpression::anchoredPattern(expression.pattern()));
    m_compiled = std::make_shared<Compiled>(Compiled{
        expression,
        anchor == Anchor::AtStart ? QRegularExpression::AnchorAtOffsetMatchOption : QRegularExpression::NoMatchOption,
        expression.isValid() ? "" : expression.errorString().toStdString(), std::string(source)});
}

const std::string& Pattern::source() const {
    return m_compiled->source;
}

const std::string& Pattern::problem() const {
    return m_compiled->problem;
}

bool Pattern::matches(std::string_view text) const {
    if (!problem().empty())
        return false;
    const QRegularExpressionMatch match =
        m_compiled->expression.match(fromUtf8(text), 0, QRegularExpression::NormalMatch, m_compiled->option);
    if (!match.isValid())
        throw Error(concat("the pattern backtracks without end on '", text, "'"));
    return match.hasMatch();
}

std::vector<size_t> Pattern::select(size_t count, const std::function<std::string_view(size_t)>& textOf) const {
    using namespace std::chrono;
    if (!problem().empty())
        throw Error("invalid pattern: " + problem());
    // A hundred times what a sound pattern takes, and more. One that just stays within PCRE2's limit takes minutes.
    const auto deadline = steady_clock::now() + 3s + count * 100us;
    std::vector<size_t> hits;
    for (size_t i = 0; i < count; ++i) {
        if (matches(textOf(i)))
            hits.push_back(i);
        if (steady_clock::now() > deadline)
            throw Error("the pattern backtracks too much to be tried on every name");
    }
    return hits;
}

std::string Pattern::literal(std::string_view text) {
    return QRegularExpression::escape(fromUtf8(text)).toStdString();
}

} // namespace ql
