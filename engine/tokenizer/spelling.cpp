#include "engine/tokenizer/spelling.h"

#include "engine/core/text.h"
#include "engine/tokenizer/characters.h"

#include <algorithm>
#include <array>

namespace ql {
namespace {

constexpr std::string_view kHexDigits = "0123456789ABCDEF";

/// The character of each byte. Those that print in Latin-1 are themselves, and the others count up from U+0100.
constexpr auto kByteLevelAlphabet = [] {
    constexpr char32_t kSoftHyphen = 0xAD;
    std::array<char32_t, 256> alphabet{};
    char32_t nextSubstitute = 0x100;
    for (char32_t byte = 0; byte < alphabet.size(); ++byte) {
        const bool prints = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != kSoftHyphen);
        alphabet.at(byte) = prints ? byte : nextSubstitute++;
    }
    return alphabet;
}();

std::string withAllReplaced(std::string_view text, std::string_view part, std::string_view replacement) {
    std::string result;
    for (size_t found = text.find(part); found != std::string_view::npos; found = text.find(part)) {
        result.append(text.substr(0, found)).append(replacement);
        text.remove_prefix(found + part.size());
    }
    return result.append(text);
}

} // namespace

std::string byteLevelSpelling(std::string_view bytes) {
    std::string spelling;
    for (const char byte : bytes) {
        const char32_t code = kByteLevelAlphabet.at(static_cast<uint8_t>(byte));
        // The whole alphabet fits in one or two bytes of UTF-8.
        if (code < 0x80) {
            spelling += static_cast<char>(code);
        } else {
            spelling += static_cast<char>(0xC0 | code >> 6);
            spelling += static_cast<char>(0x80 | (code & 0x3F));
        }
    }
    return spelling;
}

std::string bytesOfByteLevel(std::string_view token) {
    std::string bytes;
    for (const char16_t code : toUtf16(token)) {
        const auto* found = std::ranges::find(kByteLevelAlphabet, code);
        if (found == kByteLevelAlphabet.end())
            return std::string(token);
        bytes += static_cast<char>(found - kByteLevelAlphabet.begin());
    }
    return bytes;
}

std::string byteTokenSpelling(uint8_t byte) {
    return concat("<0x", kHexDigits[byte / 16], kHexDigits[byte % 16], ">");
}

std::string bytesOfSentencePiece(std::string_view token) {
    if (token.size() == byteTokenSpelling(0).size()) {
        const auto byte = static_cast<uint8_t>(kHexDigits.find(token[3]) * 16 + kHexDigits.find(token[4]));
        if (token == byteTokenSpelling(byte))
            return {static_cast<char>(byte)};
    }
    return withAllReplaced(token, kSpaceMark, " ");
}

std::string withSpaceMarks(std::string_view text) {
    return withAllReplaced(text, " ", kSpaceMark);
}

} // namespace ql
