#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ql {

using Json = nlohmann::json;

/// Parses JSON as Python writes it: NaN and Infinity become null. Throws an Error that names `file`.
Json parseJson(std::string text, std::string_view file);

/// The keys of the object at `path` in the order of the file, which Json does not keep. `text` must parse.
std::vector<std::string> keysInFileOrder(std::string text, const std::vector<std::string>& path);

/// The member `key`, or null if there is none or `object` is no object.
const Json& member(const Json& object, std::string_view key);

std::optional<std::string> textOf(const Json& value);
/// A whole number, also when it is written as 4.0 or "4".
std::optional<int64_t> integerOf(const Json& value);
/// Also when it is written as "0.5".
std::optional<double> numberOf(const Json& value);
std::optional<bool> flagOf(const Json& value);
/// The strings in a string or in lists nested to any depth.
std::vector<std::string> textsOf(const Json& value);
/// A value for people to read: compact JSON, but a string without its quotes.
std::string displayText(const Json& value);

} // namespace ql
