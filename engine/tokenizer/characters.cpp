#include "engine/tokenizer/characters.h"

#include <QList>
#include <QString>

#include <array>
#include <bit>

namespace ql {
namespace {

constexpr Character kInvalidByte{U'\uFFFD', 1};
constexpr size_t kLongestSequence = 4;

bool continuesSequence(char byte) {
    return (static_cast<uint8_t>(byte) & 0xC0) == 0x80;
}

QString normalized(std::string_view text, NormalForm form) {
    constexpr std::array kQtForms{QString::NormalizationForm_D, QString::NormalizationForm_C,
                                  QString::NormalizationForm_KD, QString::NormalizationForm_KC};
    // The tables of the `tokenizers` library are those of Unicode 9, so it leaves newer characters as they are.
    return QStringView(toUtf16(text)).toString().normalized(kQtForms.at(static_cast<size_t>(form)), QChar::Unicode_9_0);
}

/// Whether the first character of `text` can combine or change places with the one before it.
bool attachesToPrevious(std::string_view text) {
    const std::string_view character = text.substr(0, firstCharacterOf(text).byteCount);
    const char32_t base = normalized(character, NormalForm::Nfkd).toUcs4().constFirst();
    const bool isHangulVowelOrFinal = base >= 0x1160 && base <= 0x11FF;
    return QChar::isMark(base) || isHangulVowelOrFinal;
}

/// The length of a short start of `text` that can be normalized without the rest.
size_t independentStartOf(std::string_view text) {
    constexpr size_t kUsualBytes = 256;
    constexpr size_t kMostBytes = 4096; // no script puts that many marks on one letter
    size_t end = 0;
    while (end < std::min(text.size(), kMostBytes) && (end < kUsualBytes || attachesToPrevious(text.substr(end))))
        end += firstCharacterOf(text.substr(end)).byteCount;
    return end;
}

} // namespace

Character firstCharacterOf(std::string_view text) {
    const auto lead = static_cast<uint8_t>(text.front());
    const auto byteCount = static_cast<size_t>(std::countl_one(lead));
    if (byteCount == 0)
        return {lead, 1};
    if (byteCount == 1 || byteCount > std::min(kLongestSequence, text.size()))
        return kInvalidByte;
    char32_t code = lead & (0x7FU >> byteCount);
    for (const char byte : text.substr(1, byteCount - 1)) {
        if (!continuesSequence(byte))
            return kInvalidByte;
        code = code << 6 | (static_cast<uint8_t>(byte) & 0x3FU);
    }
    constexpr std::array<char32_t, kLongestSequence + 1> kLeastCodeByLength{0, 0, 0x80, 0x800, 0x10000};
    if (code < kLeastCodeByLength.at(byteCount) || code > QChar::LastValidCodePoint || QChar::isSurrogate(code))
        return kInvalidByte;
    return {code, byteCount};
}

Character lastCharacterOf(std::string_view text) {
    size_t byteCount = 1;
    while (byteCount < std::min(kLongestSequence, text.size()) && continuesSequence(text[text.size() - byteCount]))
        ++byteCount;
    const Character last = firstCharacterOf(text.substr(text.size() - byteCount));
    return last.byteCount == byteCount ? last : kInvalidByte;
}

bool isWhitespace(char32_t code) {
    return QChar::isSpace(code);
}

bool isWordCharacter(char32_t code) {
    const QChar::Category category = QChar::category(code);
    const bool isJoiner = code == U'\u200C' || code == U'\u200D';
    return QChar::isLetter(code) || QChar::isMark(code) || QChar::isDigit(code) || category == QChar::Number_Letter ||
           category == QChar::Punctuation_Connector || isJoiner;
}

std::u16string toUtf16(std::string_view text) {
    std::u16string units;
    units.reserve(text.size());
    while (!text.empty()) {
        const Character character = firstCharacterOf(text);
        for (const char16_t unit : QChar::fromUcs4(character.code))
            units += unit;
        text.remove_prefix(character.byteCount);
    }
    return units;
}

std::string inNormalForm(std::string_view text, NormalForm form) {
    // Qt moves the rest of a string for each character that it changes, so it gets short parts.
    std::string result;
    while (!text.empty()) {
        const size_t byteCount = independentStartOf(text);
        result += normalized(text.substr(0, byteCount), form).toStdString();
        text.remove_prefix(byteCount);
    }
    return result;
}

} // namespace ql
