#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Text helpers. None of them depends on the locale.
namespace ql {

/// The shortest text that reads back as the same double; "inf", "-inf" or "nan" if it is not finite.
std::string exactNumber(double value);
/// `value` to `digits` significant digits, for people.
std::string shortNumber(double value, int digits = 3);
std::string fixedNumber(double value, int decimals);
std::string percent(double share);
/// Decimal units, as model hubs show them: "1.24 GB".
std::string humanBytes(uint64_t bytes);
/// "135 M".
std::string humanCount(uint64_t count);
std::string humanDuration(double seconds);
/// "1 tensor", "3 tensors".
std::string counted(size_t count, std::string_view noun);

template <class... Parts>
std::string concat(const Parts&... parts) {
    std::string text;
    const auto append = [&text]<class Part>(const Part& part) {
        if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>)
            text += std::to_string(part);
        else if constexpr (std::is_enum_v<Part>) // an id, which would otherwise be taken for a character
            text += std::to_string(+part);
        else
            text += part;
    };
    (append(parts), ...);
    return text;
}

template <class Range>
std::string join(const Range& items, std::string_view separator) {
    std::string text;
    bool first = true;
    for (const auto& item : items) {
        text += concat(first ? std::string_view() : separator, item);
        first = false;
    }
    return text;
}

/// End to end, without ever holding much more than the result.
std::string joinedAndFreed(std::vector<std::string> pieces);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string lowerCase(std::string_view text);
std::string upperCase(std::string_view text);
inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

/// `word` is in lower case. Only ASCII letters have a case here.
bool containsInAnyCase(std::string_view text, std::string_view word);
inline std::string_view withoutSuffix(std::string_view text, std::string_view suffix) {
    return text.ends_with(suffix) ? text.substr(0, text.size() - suffix.size()) : text;
}
/// What follows the last dot.
inline std::string_view lastWordOf(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}
/// Leaves room to add to an index.
constexpr int kMaxIndex = 999'999'999;
/// The whole of `text` as a number from 0 to kMaxIndex.
std::optional<int> parseIndex(std::string_view text);
/// The whole of `text` as a number with a decimal point, or as "inf" or "nan".
std::optional<double> parseNumber(std::string_view text);
/// "3.2 GB" or "8GiB" in bytes, in any letter case. Nothing for any other text, such as a number without a unit.
std::optional<uint64_t> parseSize(std::string_view text);
/// The name of a file that another machine wrote down with its folders, which may be those of Windows.
inline std::string_view fileNameIn(std::string_view path) {
    const std::string_view trimmed = path.substr(0, path.find_last_not_of("/\\") + 1);
    return trimmed.substr(trimmed.find_last_of("/\\") + 1);
}
/// With its first letter in upper case.
std::string capitalized(std::string_view text);
/// Orders runs of digits by value, so that layers.2 comes before layers.10.
bool naturalLess(std::string_view left, std::string_view right);
/// Valid UTF-8 without control characters, so that a name from a file cannot steer a terminal, break a line or turn it
/// around.
std::string printable(std::string_view text);

} // namespace ql
