#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// How vocabularies spell bytes that do not print.
namespace ql {

/// SentencePiece writes a space as U+2581.
constexpr std::string_view kSpaceMark = "\u2581";

/// Byte-level BPE writes each byte as one printing character, such as U+0120 for a space.
std::string byteLevelSpelling(std::string_view bytes);
/// The reverse. A token with a character outside that alphabet stands for itself.
std::string bytesOfByteLevel(std::string_view token);

/// SentencePiece's token for a single byte, such as "<0x0A>".
std::string byteTokenSpelling(uint8_t byte);
/// The byte of such a token, or the text of any other with its spaces restored.
std::string bytesOfSentencePiece(std::string_view token);

/// `text` with each space written as kSpaceMark.
std::string withSpaceMarks(std::string_view text);

} // namespace ql
