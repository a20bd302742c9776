#include "engine/audit/tokenizer/statements.h"

#include "engine/core/text.h"

namespace ql {
namespace {

/// The nearest start of a character at or before `position`.
size_t startOfCharacter(std::string_view text, size_t position) {
    const auto continuesOne = [&] { return (static_cast<uint8_t>(text[position]) & 0xC0) == 0x80; };
    while (position > 0 && position < text.size() && continuesOne())
        --position;
    return std::min(position, text.size());
}

std::string withLineBreaksShown(std::string_view text) {
    std::string shown;
    for (const char letter : text) {
        switch (letter) {
        case '\n': shown += "\\n"; break;
        case '\r': shown += "\\r"; break;
        case '\t': shown += "\\t"; break;
        default: shown += letter;
        }
    }
    return printable(shown);
}

} // namespace

Statement statementOf(const Setting& setting, std::string value) {
    return {.file = setting.file(), .key = excerptOf(setting.name()), .value = std::move(value)};
}

Statement withValue(Statement place, std::string value) {
    place.value = std::move(value);
    return place;
}

std::string excerptOf(std::string_view text, size_t position) {
    constexpr size_t kBytesBefore = 24;
    constexpr size_t kMostBytes = 80;
    const size_t start = startOfCharacter(text, position - std::min(position, kBytesBefore));
    const size_t end = startOfCharacter(text, start + kMostBytes);
    return concat(start > 0 ? "..." : "", withLineBreaksShown(text.substr(start, end - start)),
                  end < text.size() ? "..." : "");
}

std::string shownTokens(std::span<const TokenId> ids, const TokenTable* table) {
    constexpr size_t kMostIds = 6;
    if (ids.empty())
        return "none";
    const std::span<const TokenId> first = ids.first(std::min(ids.size(), kMostIds));
    const std::string numbers = concat(join(first, ", "), first.size() < ids.size() ? ", ..." : "");
    return table ? concat(numbers, " (", table->shown(first), ")") : numbers;
}

} // namespace ql
