#pragma once

#include "engine/tokenizer/description.h"

// Reads the keys under tokenizer.ggml of a GGUF, or of the first part of a split one. Both functions throw Error.
namespace ql {

/// Nothing if the file has no tokenizer.
std::optional<TokenizerDescription> describeGgufTokenizer(const SourceFile& file);

/// The tokens by id, as the tokenizer.json that the file was made from spells them. Empty if it has none.
std::vector<std::string> readGgufVocabulary(const SourceFile& file);

} // namespace ql
