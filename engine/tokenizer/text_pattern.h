#pragma once

#include "engine/tokenizer/setting.h"

namespace ql {

/// A tokenizer's regular expression, which is written for Oniguruma and run by PCRE2. Any thread may use it.
class TextPattern {
public:
    struct Stretch {
        std::string_view text;
        bool isMatch = false;
    };

    /// Throws an Error that names `origin` if the expression is invalid, or means something else to PCRE2.
    static TextPattern ofRegex(std::string_view expression, const Setting& origin);
    static TextPattern ofLiteral(std::string_view literal, const Setting& origin);

    /// All of `text`, as the matches and what lies between them. Throws Error if the search gives up.
    [[nodiscard]] std::vector<Stretch> stretchesOf(std::string_view text, const std::stop_token& stop) const;

private:
    struct Compiled;
    explicit TextPattern(std::shared_ptr<const Compiled> compiled) : m_compiled(std::move(compiled)) {}

    std::shared_ptr<const Compiled> m_compiled;
};

} // namespace ql
