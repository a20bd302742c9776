#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The characters of UTF-8 text. A byte that belongs to no valid sequence counts as one U+FFFD.
namespace ql {

struct Character {
    char32_t code = 0;
    size_t byteCount = 0;
};

/// `text` is not empty.
Character firstCharacterOf(std::string_view text);
Character lastCharacterOf(std::string_view text);

bool isWhitespace(char32_t code);
/// A letter, a mark, a digit or a connector such as the underscore.
bool isWordCharacter(char32_t code);

/// Unlike Qt's conversion, this one keeps a byte order mark at the start.
std::u16string toUtf16(std::string_view text);

enum class NormalForm : uint8_t { Nfd, Nfc, Nfkd, Nfkc };

std::string inNormalForm(std::string_view text, NormalForm form);

} // namespace ql
