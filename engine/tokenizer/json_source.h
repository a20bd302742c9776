#pragma once

#include "engine/tokenizer/description.h"

// Reads the tokenizer.json of Hugging Face's `tokenizers` library. Both functions throw Error.
namespace ql {

/// `config` is the tokenizer_config.json beside it, if there is one.
TokenizerDescription describeJsonTokenizer(const std::filesystem::path& file,
                                           const std::optional<std::filesystem::path>& config);

/// The tokens by id, the added ones included.
std::vector<std::string> readJsonVocabulary(const std::filesystem::path& file);

} // namespace ql
