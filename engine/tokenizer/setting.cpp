#include "engine/tokenizer/setting.h"

#include "engine/core/text.h"

#include <nlohmann/json.hpp>

namespace ql {

Setting Setting::operator[](std::string_view key) const {
    return {member(*m_value, key), m_file, m_name.empty() ? std::string(key) : concat(m_name, ".", key)};
}

std::vector<Setting> Setting::items() const {
    std::vector<Setting> settings;
    for (const Json& item : list())
        settings.emplace_back(item, m_file, concat(m_name, "[", settings.size(), "]"));
    return settings;
}

bool Setting::isSet() const {
    return !m_value->is_null();
}

bool Setting::flagOr(bool fallback) const {
    if (isSet() && !m_value->is_boolean())
        throw error("must be true or false");
    return flagOf(*m_value).value_or(fallback);
}

const std::string& Setting::text() const {
    if (!m_value->is_string())
        throw error(isSet() ? "must be a string" : "is missing");
    return m_value->get_ref<const std::string&>();
}

const std::string& Setting::text(size_t mostBytes) const {
    if (text().size() > mostBytes)
        throw error(concat("is longer than the limit of ", mostBytes, " bytes"));
    return text();
}

const Json& Setting::list() const {
    if (!m_value->is_array())
        throw error(isSet() ? "must be a list" : "is missing");
    return *m_value;
}

Error Setting::error(std::string_view fault, Error::Kind kind) const {
    return {m_file, {}, concat(m_name, " ", fault), kind};
}

Error Setting::unsupported() const {
    return error(concat("is ", quotedExcerpt(displayText(*m_value)), ", which is not supported"),
                 Error::Kind::Unsupported);
}

std::string quotedExcerpt(std::string_view text) {
    constexpr size_t kMostBytes = 60;
    return concat('"', printable(text.substr(0, kMostBytes)), text.size() > kMostBytes ? "..." : "", '"');
}

} // namespace ql
