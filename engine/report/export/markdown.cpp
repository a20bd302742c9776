#include "engine/report/export/markdown.h"

#include "engine/core/text.h"

#include <locale>
#include <ranges>

namespace ql {

std::string markdownText(std::string_view text) {
    std::string escaped;
    const std::string shown = printable(text);
    for (size_t i = 0; i < shown.size(); ++i) {
        const auto isWordAt = [&](size_t at) {
            return at < shown.size() && std::isalnum(shown[at], std::locale::classic());
        };
        const bool isInertUnderscore = shown[i] == '_' && i > 0 && isWordAt(i - 1) && isWordAt(i + 1);
        const bool startsLink =
            std::string_view(shown).substr(i).starts_with("://") ||
            lowerCase(std::string_view(shown).substr(0, i + 1).substr(std::max<size_t>(i, 3) - 3)) == "www.";
        if (startsLink || (contains("\\`*_[]<>|~&#$@", {&shown[i], 1}) && !isInertUnderscore))
            escaped += '\\';
        escaped += shown[i];
    }
    return escaped;
}

std::string markdownTable(const TextTable& table) {
    constexpr std::string_view kNoBreakSpace = "\u00A0";
    std::string text = "|";
    std::string rule = "|";
    for (const TextTable::Heading& heading : table.headings) {
        text += concat(" ", markdownText(heading.title), " |");
        rule += heading.isNumeric ? "---:|" : "---|";
    }
    text += concat("\n", rule, "\n");
    for (const auto& row : table.rows) {
        text += "|";
        for (const auto& [heading, cell] : std::views::zip(table.headings, row)) {
            // A narrow card would otherwise break each number from its unit.
            const std::string whole = heading.isNumeric ? join(split(cell, ' '), kNoBreakSpace) : cell;
            text += concat(" ", markdownText(whole), " |");
        }
        text += '\n';
    }
    return text;
}

std::string bulletList(const std::vector<std::string>& markdownItems) {
    std::string text;
    for (const std::string& item : markdownItems)
        text += item.empty() ? "" : concat("- ", item, "\n");
    return text + "\n";
}

} // namespace ql
