#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

using Json = nlohmann::json;

/// A parsed value takes up to a hundred times the bytes of its text, so values are counted first.
struct JsonLimits {
    size_t values = 10'000'000;
    size_t items = 1'000'000; ///< of one list or object
};

/// Parses JSON as Python writes it: NaN and Infinity become null. Throws an Error that names `file`.
Json parseJson(std::string text, std::string_view file, JsonLimits limits = {});

/// An object's text with one long list taken out, so that its items can be parsed one at a time.
struct SplitJson {
    std::string rest;
    std::vector<std::string_view> items;
};

/// Checks only that the list has at most `mostItems`.
SplitJson takeList(std::string_view text, std::string_view key, std::string_view file, size_t mostItems);

/// The keys of the object at `path` in the order of the file, which Json does not keep. `text` must parse.
std::vector<std::string> keysInFileOrder(std::string text, const std::vector<std::string>& path);

/// The member `key`, or null if there is none or `object` is no object.
const Json& member(const Json& object, std::string_view key);

std::optional<std::string> textOf(const Json& value);
/// The same for the name of a method or type, which every layer may repeat: it is cut to 100 bytes.
std::optional<std::string> wordOf(const Json& value);
/// A whole number, also when it is written as 4.0 or "4".
std::optional<int64_t> integerOf(const Json& value);
/// Also when it is written as "0.5".
std::optional<double> numberOf(const Json& value);
std::optional<bool> flagOf(const Json& value);
/// The strings in a string or in lists nested to any depth.
std::vector<std::string> textsOf(const Json& value);
/// A value for people to read: compact JSON, but a string without its quotes.
std::string displayText(const Json& value);

/// JSON in binary, which keeps NaN and every bit of a number. For the cache.
std::string cborOf(const Json& value);

} // namespace ql
