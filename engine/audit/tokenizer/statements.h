#pragma once

#include "engine/report/audit.h"
#include "engine/tokenizer/token_table.h"

// Values for people to read. Each is of a bounded length, and holds no control character.
namespace ql {

Statement statementOf(const Setting& setting, std::string value = {});
Statement withValue(Statement place, std::string value);

/// A stretch of `text` that starts a little before `position`, with "..." where more is left out.
std::string excerptOf(std::string_view text, size_t position = 0);

/// "2, 7 (</s>, <|im_end|>)", or "none". Without a table, only the ids.
std::string shownTokens(std::span<const TokenId> ids, const TokenTable* table);

inline std::vector<TokenId> listOf(std::optional<TokenId> id) {
    return id ? std::vector{*id} : std::vector<TokenId>();
}

} // namespace ql
