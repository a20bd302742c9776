#pragma once

#include "engine/tokenizer/setting.h"
#include "engine/tokenizer/tokenizer.h"

#include <unordered_map>

namespace ql {

/// Ids are below this. The largest vocabularies in use have about a quarter as many tokens.
constexpr TokenId kMaxTokens = 1'000'000;

/// Tokens by their id and ids by their token.
class Vocabulary {
public:
    Vocabulary() = default;
    /// An id without a token has an empty one.
    explicit Vocabulary(std::vector<std::string> tokens);
    // The index points into the tokens, which stay in place when they are moved but not when they are copied.
    Vocabulary(Vocabulary&&) = default;
    Vocabulary& operator=(Vocabulary&&) = default;

    [[nodiscard]] const std::vector<std::string>& tokens() const { return m_tokens; }
    [[nodiscard]] std::optional<TokenId> find(std::string_view token) const;
    /// Throws an Error that names `origin`, the setting that asks for the token, if it is not there.
    [[nodiscard]] TokenId need(std::string_view token, const Setting& origin) const;

private:
    std::vector<std::string> m_tokens;
    std::unordered_map<std::string_view, TokenId> m_ids;
};

/// Throws an Error that names `origin` if `value` is no whole number below `count`.
TokenId tokenIdOf(const Json& value, const Setting& origin, size_t count = kMaxTokens);

} // namespace ql
