#pragma once

#include "engine/core/error.h"
#include "engine/core/json.h"

namespace ql {

/// A fault for which the model's own loader refuses the tokenizer. Any other Error only stops this program.
class LoaderRefusal : public Error {
public:
    explicit LoaderRefusal(const Error& error) : Error(error) {}
};

/// A value of a tokenizer's file together with its place, so that an Error can name both. It refers to the value.
/// Each reading function throws Error if the value is missing or of another type.
class Setting {
public:
    Setting(const Json& value, std::string file, std::string name = {})
        : m_value(&value), m_file(std::move(file)), m_name(std::move(name)) {}

    /// A member of an object, which need not be there.
    Setting operator[](std::string_view key) const;
    /// The items of a short list.
    [[nodiscard]] std::vector<Setting> items() const;

    /// Neither missing nor null.
    [[nodiscard]] bool isSet() const;
    [[nodiscard]] bool flagOr(bool fallback) const;
    [[nodiscard]] const std::string& text() const;
    [[nodiscard]] const std::string& text(size_t mostBytes) const;
    [[nodiscard]] const Json& list() const;
    [[nodiscard]] const Json& value() const { return *m_value; }
    [[nodiscard]] const std::string& file() const { return m_file; }
    [[nodiscard]] const std::string& name() const { return m_name; }

    /// The Error "FILE: NAME `fault`".
    [[nodiscard]] Error error(std::string_view fault, Error::Kind kind = Error::Kind::Damaged) const;
    [[nodiscard]] LoaderRefusal refusal(std::string_view fault) const { return LoaderRefusal(error(fault)); }
    /// The Error for a sound value that this program does not know.
    [[nodiscard]] Error unsupported() const;

private:
    const Json* m_value;
    std::string m_file;
    std::string m_name;
};

/// The start of a text from a file, in quotes, for a message.
std::string quotedExcerpt(std::string_view text);

} // namespace ql
