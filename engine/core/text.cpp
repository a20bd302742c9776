#include "engine/core/text.h"

#include <QRegularExpression>
#include <QString>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

namespace ql {
namespace {

template <class... Format>
std::string toChars(double value, Format... format) {
    if (std::isnan(value))
        return "nan";           // to_chars would show its sign
    std::array<char, 400> text; // NOLINT(*-member-init): filled before it is read
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format...).ptr};
}

std::string scaled(uint64_t amount, const std::array<std::string_view, 5>& units) {
    auto value = static_cast<double>(amount);
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < units.size(); ++unit)
        value /= 1000;
    return concat(shortNumber(value), units[unit]);
}

char toLower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool isDigit(char letter) {
    return letter >= '0' && letter <= '9';
}

std::string_view takeDigits(std::string_view& text) {
    const auto length = static_cast<size_t>(std::ranges::find_if_not(text, isDigit) - text.begin());
    const std::string_view digits = text.substr(0, length);
    text.remove_prefix(length);
    return digits;
}

} // namespace

std::string exactNumber(double value) {
    return toChars(value);
}
std::string shortNumber(double value, int digits) {
    return toChars(value, std::chars_format::general, digits);
}
std::string fixedNumber(double value, int decimals) {
    return toChars(value, std::chars_format::fixed, decimals);
}
std::string percent(double share) {
    return shortNumber(100 * share) + "%";
}
std::string humanBytes(uint64_t bytes) {
    return scaled(bytes, {" B", " kB", " MB", " GB", " TB"});
}
std::string humanCount(uint64_t count) {
    return scaled(count, {"", " k", " M", " B", " T"});
}

std::string humanDuration(double seconds) {
    const auto whole = static_cast<int64_t>(std::ceil(seconds));
    if (whole < 60)
        return concat(whole, " s");
    if (whole < 3600)
        return concat(whole / 60, " min ", whole % 60, " s");
    return concat(whole / 3600, " h ", whole % 3600 / 60, " min");
}

std::string counted(size_t count, std::string_view noun) {
    return concat(count, " ", noun, count == 1 ? "" : "s");
}

std::string joinedAndFreed(std::vector<std::string> pieces) {
    size_t size = 0;
    for (const std::string& piece : pieces)
        size += piece.size();
    std::string text;
    text.reserve(size);
    for (std::string& piece : pieces)
        text += std::string(std::move(piece));
    return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        parts.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    parts.push_back(text);
    return parts;
}

std::string upperCase(std::string_view text) {
    std::string upper(text);
    for (char& letter : upper)
        letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
    return upper;
}

std::string lowerCase(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower)
        letter = toLower(letter);
    return lower;
}

bool containsInAnyCase(std::string_view text, std::string_view word) {
    return word.empty() || !std::ranges::search(text, word, {}, toLower).empty();
}

std::optional<double> parseNumber(std::string_view text) {
    double value = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
    return problem == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::optional<int> parseIndex(std::string_view text) {
    int value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end() || !isDigit(text.front()) || value > kMaxIndex)
        return std::nullopt;
    return value;
}

std::optional<uint64_t> parseSize(std::string_view text) {
    static const QRegularExpression size(R"(^\s*(?<number>\d{1,15}(\.\d*)?)\s*(?<prefix>[kmgt]?)(?<binary>i?)b\s*$)");
    const QRegularExpressionMatch match = size.match(QString::fromStdString(lowerCase(text)));
    const double number = match.captured("number").toDouble();
    if (number <= 0)
        return std::nullopt;
    const QString prefix = match.captured("prefix");
    const qsizetype power = prefix.isEmpty() ? 0 : QStringView(u"kmgt").indexOf(prefix) + 1;
    const double base = match.captured("binary").isEmpty() ? 1000 : 1024;
    return static_cast<uint64_t>(std::min(std::round(number * std::pow(base, power)), 1e18));
}

std::string capitalized(std::string_view text) {
    return text.empty() ? std::string() : concat(upperCase(text.substr(0, 1)), text.substr(1));
}

bool naturalLess(std::string_view left, std::string_view right) {
    // Tensor names share long beginnings.
    size_t same = 0;
    while (same + 8 <= std::min(left.size(), right.size()) && std::memcmp(&left[same], &right[same], 8) == 0)
        same += 8;
    while (same > 0 && isDigit(left[same - 1]))
        --same;
    left.remove_prefix(same);
    right.remove_prefix(same);
    while (!left.empty() && !right.empty()) {
        if (isDigit(left.front()) && isDigit(right.front())) {
            const std::string_view a = takeDigits(left);
            const std::string_view b = takeDigits(right);
            if (a != b)
                return a.size() != b.size() ? a.size() < b.size() : a < b;
        } else if (left.front() != right.front()) {
            return left.front() < right.front();
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.size() < right.size();
}

std::string printable(std::string_view text) {
    if (std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; }))
        return std::string(text);
    const auto isControl = [](QChar letter) {
        const char16_t code = letter.unicode();
        const bool steersDirection = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
        return letter.category() == QChar::Other_Control || steersDirection || code >= 0xFFFE; // XML has no such letter
    };
    QString shown = QString::fromUtf8(QByteArrayView(text));
    std::ranges::replace_if(shown, isControl, QChar(u'?'));
    return shown.toStdString();
}

} // namespace ql
