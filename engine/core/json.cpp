#include "engine/core/json.h"

#include "engine/core/error.h"
#include "engine/core/text.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <unordered_set>

namespace ql {
namespace {

constexpr size_t kMaxDepth = 64;

/// Calls `visit` with the index of each letter that is not in a string, for as long as it returns true.
void forEachSyntaxLetter(std::string_view text, const auto& visit) {
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] == '"') {
            for (++i; i < text.size() && text[i] != '"'; ++i)
                i += text[i] == '\\' ? 1 : 0;
        } else if (!visit(i)) {
            return;
        }
    }
}

[[noreturn]] void refuseItems(std::string_view file, size_t limit) {
    throw Error(file, concat("a JSON list or object has more items than the limit of ", limit));
}

/// Replaces Python's non-finite literals, and refuses what would exhaust the stack or the memory later.
std::string toStrictJson(std::string text, std::string_view file, JsonLimits limits) {
    std::string strict;
    size_t copied = 0;
    size_t values = 0;
    size_t depth = 0;
    std::array<size_t, kMaxDepth + 1> items{};
    forEachSyntaxLetter(text, [&](size_t i) {
        const char letter = text[i];
        if (letter == '{' || letter == '[') {
            if (++depth > kMaxDepth)
                throw Error(file, concat("JSON is nested deeper than the limit of ", kMaxDepth));
            items[depth] = 1;
            ++values;
        } else if (letter == ',') {
            if (++items[depth] > limits.items)
                refuseItems(file, limits.items);
            if (++values > limits.values)
                throw Error(file, concat("it has more JSON values than the limit of ", limits.values));
        } else if (letter == '}' || letter == ']') {
            depth -= depth > 0 ? 1 : 0;
        } else if (letter == 'N' || letter == 'I' || letter == '-') {
            for (const std::string_view literal : {"NaN", "Infinity", "-Infinity"}) {
                if (i >= copied && std::string_view(text).substr(i).starts_with(literal)) {
                    strict.append(text, copied, i - copied).append("null");
                    copied = i + literal.size();
                }
            }
        }
        return true;
    });
    return copied == 0 ? std::move(text) : strict.append(text, copied);
}

std::string_view withoutLastSpaces(std::string_view text) {
    return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

class KeyCollector : public nlohmann::json_sax<Json> {
public:
    explicit KeyCollector(const std::vector<std::string>& path) : m_wanted(path) {}

    bool key(std::string& name) override {
        m_open.back() = name;
        if (m_open.size() == m_wanted.size() + 1 && std::equal(m_wanted.begin(), m_wanted.end(), m_open.begin()) &&
            m_seen.insert(name).second)
            m_keys.push_back(name);
        return true;
    }
    bool start_object(size_t /*size*/) override { return enter(); }
    bool start_array(size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }
    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(int64_t /*value*/) override { return true; }
    bool number_unsigned(uint64_t /*value*/) override { return true; }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
    bool string(std::string& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
        return false;
    }
    std::vector<std::string> takeKeys() { return std::move(m_keys); }

private:
    bool enter() {
        m_open.emplace_back();
        return true;
    }
    bool leave() {
        m_open.pop_back();
        return true;
    }

    const std::vector<std::string>& m_wanted;
    std::vector<std::string> m_open;
    std::unordered_set<std::string> m_seen;
    std::vector<std::string> m_keys;
};

} // namespace

Json parseJson(std::string text, std::string_view file, JsonLimits limits) {
    try {
        return Json::parse(toStrictJson(std::move(text), file, limits));
    } catch (const Json::exception& error) {
        // The library's message starts with its own code and ends with the token, which can be huge or binary.
        std::string_view cause = error.what();
        cause.remove_prefix(cause.find("] ") + 2);
        throw Error(file,
                    concat("is not valid JSON: ", cause.substr(0, std::min<size_t>(cause.find("; last read"), 200))));
    }
}

SplitJson takeList(std::string_view text, std::string_view key, std::string_view file, size_t mostItems) {
    const std::string quotedKey = concat('"', key, '"');
    SplitJson split;
    int64_t depth = 0;
    size_t listStart = 0;
    size_t itemStart = 0;
    size_t listEnd = text.size();
    forEachSyntaxLetter(text, [&](size_t i) {
        const char letter = text[i];
        if (letter == '[' && depth == 1 && listStart == 0 &&
            withoutLastSpaces(withoutSuffix(withoutLastSpaces(text.substr(0, i)), ":")).ends_with(quotedKey))
            listStart = itemStart = i + 1;
        if (listStart > 0 && depth == 2 && (letter == ',' || letter == ']')) {
            if (split.items.size() == mostItems)
                refuseItems(file, mostItems);
            const std::string_view item = withoutLastSpaces(text.substr(itemStart, i - itemStart));
            if (letter == ',' || !item.empty())
                split.items.push_back(item);
            itemStart = i + 1;
            listEnd = letter == ']' ? i : listEnd;
        }
        depth += letter == '{' || letter == '[' ? 1 : letter == '}' || letter == ']' ? -1 : 0;
        return listEnd == text.size();
    });
    split.rest = listStart == 0 ? std::string(text) : concat(text.substr(0, listStart), text.substr(listEnd));
    return split;
}

std::vector<std::string> keysInFileOrder(std::string text, const std::vector<std::string>& path) {
    KeyCollector collector(path);
    Json::sax_parse(toStrictJson(std::move(text), {}, {}), &collector);
    return collector.takeKeys();
}

const Json& member(const Json& object, std::string_view key) {
    static const Json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
}

std::optional<std::string> textOf(const Json& value) {
    return value.is_string() ? std::optional(value.get<std::string>()) : std::nullopt;
}

std::optional<std::string> wordOf(const Json& value) {
    constexpr size_t kLongest = 100;
    return value.is_string() ? std::optional(value.get_ref<const std::string&>().substr(0, kLongest)) : std::nullopt;
}

std::optional<int64_t> integerOf(const Json& value) {
    constexpr double kLargestExact = 0x1p53;
    if (value.is_string()) {
        const auto& text = value.get_ref<const std::string&>();
        const std::optional<int> magnitude =
            parseIndex(text.starts_with('-') ? std::string_view(text).substr(1) : text);
        return magnitude && text.starts_with('-') ? -*magnitude : magnitude;
    }
    if (!value.is_number())
        return std::nullopt;
    const auto number = value.get<double>();
    return std::abs(number) < kLargestExact && number == std::floor(number)
               ? std::optional(static_cast<int64_t>(number))
               : std::nullopt;
}

std::optional<double> numberOf(const Json& value) {
    return value.is_number() ? std::optional(value.get<double>()) : parseNumber(textOf(value).value_or(""));
}

std::optional<bool> flagOf(const Json& value) {
    return value.is_boolean() ? std::optional(value.get<bool>()) : std::nullopt;
}

std::vector<std::string> textsOf(const Json& value) {
    if (value.is_string())
        return {value.get<std::string>()};
    std::vector<std::string> texts;
    if (value.is_array()) {
        for (const Json& item : value)
            std::ranges::move(textsOf(item), std::back_inserter(texts));
    }
    return texts;
}

std::string displayText(const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string cborOf(const Json& value) {
    const std::vector<uint8_t> bytes = Json::to_cbor(value);
    return {bytes.begin(), bytes.end()};
}

} // namespace ql
