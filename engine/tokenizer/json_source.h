#pragma once

#include "engine/tokenizer/description.h"
#include "engine/tokenizer/json_file.h"
#include "engine/tokenizer/token_table.h"

// Reads the tokenizer.json of Hugging Face's `tokenizers` library. Each function throws Error.
namespace ql {

TokenTable tokenTableOf(const TokenizerJson& file);
TokenizerDescription describeTokenizer(const TokenizerJson& file, const TokenTable& tokens);

Framing framingOf(const Setting& postProcessor);
/// `framing` as changed by the add_bos_token and add_eos_token of a tokenizer_config.json.
Framing overruledBy(const Setting& config, Framing framing, const TokenTable& tokens);

/// The text of a token that tokenizer_config.json names, as a string or as an object.
const std::string& tokenNamedBy(const Setting& named);

} // namespace ql
