#pragma once

#include "engine/tokenizer/description.h"
#include "engine/tokenizer/gguf_keys.h"
#include "engine/tokenizer/token_table.h"

// Reads a GGUF's tokenizer as llama.cpp does. Each function but the first two throws Error.
namespace ql {

bool hasTokenizer(const GgufKeys& keys);
/// It is byte-level BPE that does not say how to split a text. llama.cpp then warns, and takes "default".
bool lacksPreTokenizer(const GgufKeys& keys);

TokenTable tokenTableOf(const GgufKeys& keys);
TokenizerDescription describeTokenizer(const GgufKeys& keys, const TokenTable& tokens);

/// Whether a BOS is put before every text. Nothing if no key says so, and the default for its kind is not known.
std::optional<bool> addsBos(const GgufKeys& keys);
std::optional<TokenId> addedBosOf(const GgufKeys& keys);

} // namespace ql
