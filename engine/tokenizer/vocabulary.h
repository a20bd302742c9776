#pragma once

#include "engine/containers/string_list.h"
#include "engine/tokenizer/setting.h"
#include "engine/tokenizer/tokenizer.h"

namespace ql {

/// Ids are below this. The largest vocabularies in use have about a quarter as many tokens.
constexpr TokenId kMaxTokens = 1'000'000;

/// Tokens by their id and ids by their token.
class Vocabulary {
public:
    /// An id without a token has an empty one.
    explicit Vocabulary(StringList tokens);

    [[nodiscard]] size_t size() const { return m_tokens.size(); }
    /// Empty for an id without a token.
    [[nodiscard]] std::string_view spellingOf(TokenId id) const;
    /// The ids whose token a lower id has too. find() gives the lowest.
    [[nodiscard]] const std::vector<TokenId>& repeats() const { return m_repeats; }
    [[nodiscard]] std::optional<TokenId> find(std::string_view token) const;
    /// Throws an Error that names `origin`, the setting that asks for the token, if it is not there.
    [[nodiscard]] TokenId need(std::string_view token, const Setting& origin) const;

private:
    static constexpr TokenId kNoToken = -1;

    struct Slot {
        uint32_t tag = 0; ///< a part of the token's hash, which spares most looks at other tokens
        TokenId id = kNoToken;
    };

    /// The slot of `token`, or else the empty one where it belongs.
    [[nodiscard]] size_t slotOf(std::string_view token, uint64_t hash) const;

    StringList m_tokens;
    /// A hash table in one array. A node for each token would take longer to allocate than the file takes to parse.
    std::vector<Slot> m_slots;
    std::vector<TokenId> m_repeats;
};

/// The fault of a setting that asks for a token which is not there.
std::string needsToken(std::string_view token);

/// Throws an Error that names `origin` if `value` is no whole number below `count`.
TokenId tokenIdOf(const Json& value, const Setting& origin, size_t count = kMaxTokens);

} // namespace ql
